"""What a user should know about their examples: dropped rows, duplicates, and overlap between two files."""

from collections import Counter
from collections.abc import Sequence

from nlilab.caveats import Kind
from nlilab.corpora.own.examples import Contents, Remark
from nlilab.records import Example


def same_text(text: str) -> str:
    """Equal for texts that differ only in letter case or spacing."""
    return " ".join(text.casefold().split())


def _texts(example: Example) -> tuple[str, ...]:
    return tuple(same_text(example.get(key, "")) for key in ("premise", "hypothesis", "edited_premise"))


def duplicates(contents: Contents) -> list[Remark]:
    remarks: list[Remark] = []
    first: dict[tuple[str, ...], str] = {}
    for example, place in zip(contents.examples, contents.places, strict=True):
        if (texts := _texts(example)) in first:
            label = "the same" if first[texts] == example["label"] else "another"
            remarks.append(Remark(contents.file, place, f"an earlier example's text and {label} label"))
        first.setdefault(texts, example["label"])
    return remarks


def overlap(train: Contents, validation: Contents) -> list[Remark]:
    pairs = set(map(_texts, train.examples))
    premises = {texts[0] for texts in pairs}
    return [
        Remark(validation.file, place, f"a training example's {'text' if texts in pairs else 'premise'}")
        for texts, place in zip(map(_texts, validation.examples), validation.places, strict=True)
        if texts[0] in premises
    ]


def summary(subject: str, kind: Kind, remarks: Sequence[Remark]) -> list[str]:
    """A caveat, if there are any remarks. It names no file or row, as those change with a re-save."""
    counts = Counter(remark.finding for remark in remarks)
    parts = [f"{count:,} row{'s' * (count > 1)} with {finding}" for finding, count in sorted(counts.items())]
    kept = "" if kind is Kind.DROPPED else ", kept as they are"
    return [kind.says(f"{subject} has {' and '.join(parts)}{kept}.")] if parts else []
