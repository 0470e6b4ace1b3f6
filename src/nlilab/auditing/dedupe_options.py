"""The options of `dedupe` and of its command."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from nlilab.auditing.options import DataSpec
from nlilab.options.specs import PathLike, as_list


class DedupeSpec(DataSpec):
    """Remove the training rows that repeat another, or that a later split has too.

    Only exact repeats go, whatever their letter case and spacing. Minimal pairs and test rows stay.
    """

    repeats: Literal["remove", "keep"] | None = None
    """What to do with rows that repeat another of their own split. By default they are removed, but if they look like
    annotators' votes, nlilab stops and asks. With keep, only leaked rows go."""
    distinct_by: Annotated[Sequence[str] | str, BeforeValidator(as_list)] = []
    """Further columns that are part of an example, such as a question. Rows that differ there are no duplicates."""
    clean_validation: bool = False
    """Also remove the validation rows that repeat another, or that a later split has. By default they stay, so that
    scores on them stay comparable."""
    out: PathLike | None = None
    """The folder for the copies of the files, the list of the removed rows, and the report."""
