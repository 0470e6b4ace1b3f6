"""What a Label Studio project needs for a protocol: its labelling config, its instructions and its tasks."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from nlilab.data.writing_protocols import Protocol

_THREE_WAY = """<p>You will see a short text. Take it as true, and use no other knowledge of its subject.</p>
<ul>
<li><b>Certainly true:</b> a sentence that must be true if the text is.</li>
<li><b>May be true or false:</b> a sentence on the same subject that the text leaves open.</li>
<li><b>Certainly false:</b> a sentence that can't be true if the text is.</li>
</ul>"""
_CONTRAST = """<p>You will see a main text and a similar one. Take each by itself as true, and use no other
knowledge.</p>
<ul>
<li><b>True of the main text only:</b> a sentence that must be true if the main text is, and that the other text
contradicts or leaves open.</li>
<li><b>False of the main text only:</b> a sentence that can't be true if the main text is, and that the other text
confirms or leaves open.</li>
</ul>
<p>Skip the prompt if the two texts say the same thing.</p>"""
_SEEDED = """<p>Each box starts with {}. Change as much or as little as it takes, or clear the box and start
afresh. A box that is left as it was is not used.</p>"""
_SEEDS = {"premise": "a copy of the text", "similar": "a related sentence, which may be true, false or neither"}
_ALWAYS = """<p>Write one whole sentence in each box. Vary your way of doing it: someone who reads your sentences
without the text should not be able to tell which box each came from, by its words or by its length.</p>
<p>Press <b>Skip</b> if a text is broken, or too technical to follow.</p>"""
_BOX_OPTIONS = {"rows": "2", "maxSubmissions": "1", "editable": "true", "required": "true", "showSubmitButton": "false"}


def instructions(protocol: Protocol) -> str:
    """The annotators' instructions, as HTML."""
    parts = [_CONTRAST if protocol.contrasts else _THREE_WAY]
    if protocol.seed:
        parts.append(_SEEDED.format(_SEEDS[protocol.seed]))
    parts.append(_ALWAYS)
    return "\n".join(parts) + "\n"


def labelling_config(protocol: Protocol) -> str:
    """Text, unlike HyperText, shows a prompt's characters as they are. Each box is named for its label."""
    view = Element("View")
    for field, heading in protocol.shown.items():
        SubElement(view, "Header", value=heading, size="5")
        SubElement(view, "Text", name=field, value=f"${field}", valueType="text")
    SubElement(view, "Header", value=protocol.request)
    start = {"value": "$seed"} if protocol.seed else {}
    for label, heading in protocol.boxes.items():
        SubElement(view, "Header", value=heading, size="5")
        SubElement(view, "TextArea", {"name": label, "toName": "premise", **start, **_BOX_OPTIONS})
    indent(view)
    return tostring(view, encoding="unicode") + "\n"
