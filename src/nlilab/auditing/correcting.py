"""Hand back a data set with the corrections of a review."""

import os
from pathlib import Path

import pandas as pd

from nlilab.auditing.decisions import DISPUTED, read_decisions, settled
from nlilab.auditing.edited import LISTED_COLUMNS, Edited
from nlilab.auditing.given_data import open_data
from nlilab.auditing.options import ApplySpec
from nlilab.auditing.review import DROP, KEEP
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.given_table import Data
from nlilab.errors import InputError
from nlilab.options.specs import verb
from nlilab.output_folder import Contents, OutputFolder
from nlilab.storage import write_table
from nlilab.wording import counted

_CONTENTS: Contents = "corrected data"
_CHANGES = "changes.tsv"


def _summary(title: str, decided: pd.DataFrame) -> str:
    decisions = decided["decision"]
    changed = decided[~decisions.isin([KEEP, DISPUTED])]
    dropped = decisions.eq(DROP).sum()
    sentences = [
        f"The review of {title} changes {counted(len(changed) - dropped, 'label')}, drops {counted(dropped, 'row')}, "
        f"and confirms {counted(decisions.eq(KEEP).sum(), 'label')}."
    ]
    repeats = changed["key"].duplicated().sum()
    if repeats:
        sentences.append(f"Changed or dropped rows that repeat another's text and label: {repeats:,}.")
    by_split = changed["split"].value_counts(sort=False)
    if len(by_split) > 1:
        sentences.append(f"By split: {', '.join(f'{count:,} in {split}' for split, count in by_split.items())}.")
    disputed = decisions.eq(DISPUTED).sum()
    if disputed:
        sentences.append(f"Rows left as they are, since people disagree on them: {disputed:,}.")
    return " ".join(sentences)


class Corrected(Edited):
    """A data set with the decisions of a review applied."""

    def __init__(self, given: Data, opened: AuditedSet, decided: pd.DataFrame, review: Path) -> None:
        decisions = decided["decision"]
        new_labels = decisions[~decisions.isin([KEEP, DROP, DISPUTED])]
        super().__init__(given, opened, decisions.index[decisions == DROP], new_labels)
        self._inputs = [review.absolute(), *(table.path for table in opened.opened if table.path)]
        self._summary = _summary(opened.record["title"], decided)
        changes = decided[[*LISTED_COLUMNS, "decision"]]
        self.changes = changes.replace({"decision": {DISPUTED: "none, as people disagree"}})
        """Each row that the review decided on, with its label as it was."""

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the corrected files and `changes.tsv` into a folder, in place of any earlier ones, and return it."""
        if _CHANGES in map(str.casefold, self.file_names):
            raise InputError(f"the list of changes would replace the copy of {_CHANGES}. Rename that file")
        folder = OutputFolder(out, _CONTENTS, self._inputs)
        with folder.writing() as empty_folder:
            self.write(empty_folder)
            write_table(empty_folder / _CHANGES, self.changes)
        return folder.path

    def __repr__(self) -> str:
        return self._summary


@verb(ApplySpec)
def apply_review(spec: ApplySpec) -> Corrected:
    review = Path(spec.review).expanduser()
    decisions = read_decisions(review)
    opened = open_data(spec, "apply")
    labelled = opened.rows[opened.rows["label"] != ""]
    corrected = Corrected(spec.data, opened, settled(str(spec.review), decisions, labelled), review)
    if spec.out is not None:
        corrected.save(spec.out)
    return corrected
