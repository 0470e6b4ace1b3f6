"""Edit some elements of a workbook's XML, and leave the rest of its text alone.

ElementTree renames and drops the namespaces that Excel insists on, and a tree of a large sheet takes gigabytes.
"""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from xml.sax.saxutils import escape

_ATTRIBUTE = re.compile(r"""([^\s=/>]+)\s*=\s*("[^"]*"|'[^']*')""")


@dataclass
class Element:
    tag: str
    """With the prefix of its namespace, if it has one."""
    attributes: dict[str, str]
    """Each value as it is written, in its quotation marks."""
    content: str = ""
    """As it is written."""

    @property
    def text(self) -> str:
        return html.unescape(self.content)

    @text.setter
    def text(self, text: str) -> None:
        if text != self.text:
            self.content = escape(text)

    def get(self, name: str) -> str:
        """Empty if it has no such attribute."""
        return html.unescape(self.attributes.get(name, "")[1:-1])

    def set(self, name: str, value: str) -> None:
        self.attributes[name] = '"' + escape(value, {'"': "&quot;"}) + '"'

    def unset(self, *names: str) -> None:
        for name in names:
            self.attributes.pop(name, None)

    def new(self, name: str, content: str = "") -> "Element":
        """Another element of its namespace."""
        prefix, colon, _ = self.tag.rpartition(":")
        return Element(prefix + colon + name, {}, content)

    def __str__(self) -> str:
        opening = " ".join([self.tag, *(f"{name}={value}" for name, value in self.attributes.items())])
        return f"<{opening}>{self.content}</{self.tag}>" if self.content else f"<{opening}/>"


@cache
def _pattern(names: str) -> re.Pattern[str]:
    opening = rf"""<(?P<tag>(?:[\w.-]+:)?(?:{names}))(?P<attributes>\s(?:[^"'/>]++|"[^"]*"|'[^']*')*+)?"""
    return re.compile(rf"{opening}(?:/>|>(?P<content>.*?)</(?P=tag)\s*>)", re.DOTALL)


def _element(found: re.Match[str]) -> Element:
    return Element(found["tag"], dict(_ATTRIBUTE.findall(found["attributes"] or "")), found["content"] or "")


def elements(xml: str, names: str) -> Iterator[Element]:
    """`names` are joined by |. One of them that lies within another is passed over."""
    return map(_element, _pattern(names).finditer(xml))


def edited(xml: str, names: str, edit: Callable[[Element], Element | None]) -> str:
    """With each of those `elements` replaced by what `edit` returns. None removes it."""
    return _pattern(names).sub(lambda found: str(edit(_element(found)) or ""), xml)
