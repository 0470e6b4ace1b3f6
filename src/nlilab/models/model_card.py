"""The README.md of a model that nlilab writes, in the form that the Hugging Face hub reads."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from nlilab.records import ModelRecord

_HUB_ID = re.compile(r"[\w.-]+(/[\w.-]+)?")
_USE_ON_PAIRS = """\
```python
from transformers import pipeline

classify = pipeline("text-classification", "path/to/this/folder", top_k=None, truncation=True)
classify({"text": "The dog did not bark.", "text_pair": "The dog barked."})
```

```python
from sentence_transformers import CrossEncoder

model = CrossEncoder("path/to/this/folder")
model.predict([("The dog did not bark.", "The dog barked.")], apply_softmax=True)
```"""
_USE_ON_TEXTS = """\
```python
from transformers import pipeline

classify = pipeline("text-classification", "path/to/this/folder", top_k=None, truncation=True)
classify("The dog did not bark.")
```"""


def _header(base: ModelRecord | None) -> str:
    lines = ["library_name: transformers", "pipeline_tag: text-classification", "tags: [nlilab]"]
    if base and not base["local"] and _HUB_ID.fullmatch(base["name"]):
        lines.append(f"base_model: {json.dumps(base['name'])}")
    return "\n".join(["---", *lines, "---"])


def _labels_table(labels: Sequence[str]) -> str:
    cells = (" ".join(label.split()).replace("|", r"\|") for label in labels)
    rows = [f"| {index} | {cell} |" for index, cell in enumerate(cells)]
    return "\n".join(["| Output | Label |", "|---|---|", *rows])


def write_model_card(
    folder: Path,
    *,
    title: str,
    summary: str,
    labels: Sequence[str],
    base: ModelRecord | None,
    sections: Mapping[str, str],
    takes_pairs: bool = True,
) -> None:
    """`base` is the model that training started from, and is named only if it is on the hub.

    `labels` are in the order of the outputs. `sections` goes from a heading to its Markdown. The card is for others to
    read, so name any file or folder in the texts by `privacy.short_names`.
    """
    all_sections = {
        "Labels": _labels_table(labels),
        "How to use it": _USE_ON_PAIRS if takes_pairs else _USE_ON_TEXTS,
        **sections,
    }
    parts = [_header(base), f"# {title}", summary]
    for heading, text in all_sections.items():
        parts += [f"## {heading}", text.strip()]
    (folder / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
