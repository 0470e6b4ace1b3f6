"""What the readers of the built-in test sets share."""

from collections.abc import Mapping

from nlilab.data.releases.rows import Row
from nlilab.examples import Example

TWO_CLASSES = {
    "entailment": "entailment",
    "neutral": "not_entailment",
    "non-entailment": "not_entailment",
    "not_entailment": "not_entailment",
}
SNLI_FIELDS = ("sentence1", "sentence2", "gold_label")


def sentence_pair(row: Row, labels: Mapping[str, str], fields: tuple[str, str, str] = SNLI_FIELDS) -> dict[str, str]:
    """`fields` are the file's names for the premise, the hypothesis and the label. `labels` maps its labels to ours."""
    premise, hypothesis, label = fields
    return {"premise": row.text(premise), "hypothesis": row.text(hypothesis), "label": row.label(label, labels)}


def without_genre(example: Example) -> dict[str, str]:
    """An example of one of the studies' releases, to which a test set adds its own columns."""
    return {
        "id": example["id"],
        "premise": example["premise"],
        "hypothesis": example["hypothesis"],
        "label": example["label"],
    }
