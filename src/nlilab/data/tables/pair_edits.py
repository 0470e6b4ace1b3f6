"""Check that a user's minimal pairs have the edits that their writer meant."""

from nlilab.caveats import Kind
from nlilab.data.tables.how_read import compared
from nlilab.data.tables.remarks import identical, summary
from nlilab.data.tables.table_reader import Contents
from nlilab.errors import InputError
from nlilab.examples import MinimalPair

_STRAIGHTEN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def _is_requoted(original: str, edited: str) -> bool:
    """Whether some word differs only in the style of its apostrophe or quotation mark."""
    before = set(original.split())
    after = set(edited.split())
    lost = {word.translate(_STRAIGHTEN) for word in before - after}
    gained = {word.translate(_STRAIGHTEN) for word in after - before}
    return bool(lost & gained)


def _mixes_marks(pair: MinimalPair, premise: str | None, hypothesis: str | None) -> bool:
    """Whether a mark changes its style beside a real edit, in this version of the pair's two sentences.

    A pair whose only edit is the mark is meant that way.
    """
    sides = [(pair["premise"], premise or pair["premise"]), (pair["hypothesis"], hypothesis or pair["hypothesis"])]
    if not any(_is_requoted(before, after) for before, after in sides):
        return False
    return any(before.translate(_STRAIGHTEN) != after.translate(_STRAIGHTEN) for before, after in sides)


def unedited(contents: Contents, subject: str) -> list[str]:
    """A caveat, if some of these pairs have no edit. An edit that their writer probably didn't mean is refused."""
    without_edit = identical(contents)
    if len(without_edit) == len(contents.pairs):
        original, edited = compared(contents.taken)
        raise InputError(f"{contents.file}: every {edited} is the same as its {original}")
    requoted = [
        place
        for place, pair in zip(contents.places, contents.pairs, strict=True)
        if _mixes_marks(pair, pair.get("edited_premise"), pair.get("edited_hypothesis"))
        or _mixes_marks(pair, pair.get("control_premise"), pair.get("control_hypothesis"))
    ]
    if requoted:
        raise InputError(
            f"{contents.file}, {requoted[0]}: a word has a curly apostrophe or quotation mark on one side of the pair "
            f"and a straight one on the other (rows like it: {len(requoted):,}). The model would see that as part of "
            "the edit. Write the marks alike on both sides"
        )
    return summary(subject, Kind.IDENTICAL, without_edit)
