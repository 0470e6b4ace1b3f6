"""Hand back a data set without its exact duplicates, and without the training rows that a later split has."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from nlilab.auditing import dedupe_table, exact_repeats
from nlilab.auditing.dedupe_options import DedupeSpec
from nlilab.auditing.dedupe_table import Deduplication
from nlilab.auditing.edited import LISTED_COLUMNS, Edited, WithRowsRemoved, check_folder_for_copies
from nlilab.auditing.exact_repeats import DUPLICATE, LEAKED, Removal
from nlilab.auditing.given_data import open_data, tables_in
from nlilab.auditing.pooling import with_pooling_noted
from nlilab.auditing.repeats import same_pairs, same_texts
from nlilab.caveats import Kind
from nlilab.data.split_names import role_of
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.audited_splits import how_to_say, quoted
from nlilab.data.tables.column_names import NAMES_BY_ROLE, PANDAS_INDEX, bare, named_like, names_for
from nlilab.data.tables.given_table import Data
from nlilab.data.tables.how_read import readings
from nlilab.data.tables.other_cells import other_cells
from nlilab.data.tables.reading import ID_LIKE
from nlilab.errors import InputError
from nlilab.options.specs import verb
from nlilab.output_folder import Contents
from nlilab.records import SurveyRecord
from nlilab.reporting.computed_result import ComputedResult, MadeFrom
from nlilab.reporting.page import About
from nlilab.storage import stamped, write_table
from nlilab.wording import counted, suggest

_CONTENTS: Contents = "deduplicated data"
_LEFT = "left.tsv"
_IF_POOLED = (
    "were taken as one data set, so a row goes if an earlier file has it. If they are different data sets, "
    "run nlilab dedupe on each."
)
_EDITS = [role for role in NAMES_BY_ROLE if role.startswith("edited")]
"""In a table with a minimal pair on each row, two rows with one original can have different edits."""


def _listed(data: AuditedSet, matches: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Each matched row, with the reason, beside the row that it repeats."""
    files = np.array([table.contents.file for table in data.opened], object)
    rows = data.rows.assign(file=files[data.rows["source"]])
    parts = []
    for reason, match in matches.items():
        others = rows.loc[match, ["id", "split", "label", "file", "place"]].add_prefix("other_").set_axis(match.index)
        matched = rows.loc[match.index, [*LISTED_COLUMNS, "file", "place"]]
        parts.append(matched.assign(reason=reason).join(others))
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


class Deduplicated(WithRowsRemoved):
    """A `Result` that says what was removed and what was left, and has the set without the removed rows."""

    _contents = _CONTENTS

    def __init__(
        self, given: Data, data: AuditedSet, removal: Removal, left: Mapping[str, pd.Series], table: ComputedResult
    ) -> None:
        super().__init__(About(f"Deduplication of {data.record['title']}"), [table], *data.opened)
        self.how_read = "\n".join(readings(data.record["files"]))
        self._edited = Edited(given, data, removal.removed.index, pd.Series())
        self.removed = _listed(data, {DUPLICATE: removal.duplicates, LEAKED: removal.leaked})
        """The removed rows, each with the reason and the row that it repeats."""
        self.left = _listed(data, left)
        """The exact repeats that stay, likewise."""

    def _write(self, folder: Path) -> None:
        write_table(folder / _LEFT, self.left)
        super()._write(folder)


def _check_splits(spec: DedupeSpec, rows: pd.DataFrame, is_cleaned: pd.Series, is_shared: pd.Series) -> None:
    """Stop if no row could go, or if which go depends on a split that may or may not be for training."""
    if not (is_cleaned & (rows["label"] != "")).any():
        names = rows["split"].unique().tolist()
        raise InputError(
            f"a held-out split keeps its rows, and this set has no labelled rows for training. Its splits are "
            f"{quoted(names)}. If you do train on one, {how_to_say(names[0])}"
        )
    given = {table.split for table in tables_in(spec.data)}
    with_repeats = rows.loc[is_shared & ~is_cleaned, "split"].unique()
    unclear = [name for name in with_repeats if role_of(name) is None and name not in given]
    if unclear and not spec.train_split:
        raise InputError(
            f"which rows go depends on whether {quoted(unclear, 'or')} is for training. If so, "
            f"{how_to_say(unclear[0])}. If not, add --train-split train"
        )


def _check_votes(rows: pd.DataFrame, texts: np.ndarray, votes: pd.Series) -> None:
    voted = exact_repeats.splits_of_votes(rows, texts, votes)
    if len(voted):
        raise InputError(
            f"the repeated rows look like annotators' votes: {voted['voted'].sum():,} of {voted['texts'].sum():,} "
            "distinct texts are repeated by different annotators, with other votes, or under several labels. Keeping "
            "one row of each label would lose their tallies. Add --repeats keep to remove only the leaked rows, or "
            '--repeats remove if the repeats are no votes (in Python, repeats="keep" or "remove")'
        )


def _check_some_stay(rows: pd.DataFrame, leaked: pd.Series) -> None:
    labelled = rows[rows["label"] != ""]
    is_emptied = labelled.index.to_series().isin(leaked.index).groupby(labelled["split"]).all()
    if is_emptied.any():
        split = is_emptied.idxmax()
        later = rows["split"][leaked[rows["split"][leaked.index] == split]].unique().tolist()
        raise InputError(
            f"every labelled row of {split!r} is also in {quoted(later, 'or')}, so none would be left. "
            "Is a later split a copy of it, or of the whole set?"
        )


def _other_cells(spec: DedupeSpec, data: AuditedSet, is_wanted: pd.Series) -> pd.DataFrame:
    """Of these rows. A table with none of them is read again only to see whether it has a column that was named."""
    parts = []
    for number, given in enumerate(tables_in(spec.data)):
        rows = data.rows[(data.rows["source"] == number) & (data.rows["label"] != "")]
        places = rows.loc[is_wanted[rows.index], "place"]
        if places.empty and spec.distinct_by:
            places = rows["place"][:1]
        if len(places):
            cells = other_cells(given.table, data.opened[number], data.readings[number], set(places))
            parts.append(cells[~cells.index.duplicated()].reindex(places).set_axis(places.index))
    return pd.concat(parts) if parts else pd.DataFrame()


def _variants(cells: pd.DataFrame, distinct_by: Sequence[str], rows: int) -> np.ndarray:
    """[rows]: numbers that differ where rows differ in a column that is part of the example."""
    names = list(cells.columns)
    columns = [name for role in _EDITS for name in names_for(role, names)]
    for wanted in distinct_by:
        found = [name for name in names if bare(name) == bare(wanted)]
        if not found:
            advice = suggest(wanted, names) if names else "the tables have none"
            raise InputError(f"distinct_by: {wanted!r} is not among the columns that have no role; {advice}")
        columns += found
    variants = np.zeros(rows, int)
    if columns:
        variants[cells.index] = cells.groupby([same_texts(cells[name].fillna("")) for name in columns]).ngroup()
    return variants


def _differing(cells: pd.DataFrame, duplicates: pd.Series) -> dict[str, pd.Index]:
    """By column, the duplicates that differ there from the row that stays. Ids and row numbers are bound to."""
    differing = {}
    for column in cells.columns.drop([*named_like(ID_LIKE, cells), PANDAS_INDEX], errors="ignore"):
        texts = pd.Series(same_texts(cells[column].fillna("")), cells.index)
        differs = texts[duplicates.index].to_numpy() != texts[duplicates].to_numpy()
        if differs.any():
            differing[column] = duplicates.index[differs]
    return differing


def _swapped(staying: pd.DataFrame) -> pd.Series:
    """A match, to an earlier row with the same label and the two texts the other way round."""
    premises, hypotheses = np.split(same_texts(pd.concat([staying["premise"], staying["hypothesis"]])), 2)
    pairs = staying[["label"]].assign(first=premises, second=hypotheses, row=staying.index)[premises != hypotheses]
    others = pairs.drop_duplicates(["label", "first", "second"])
    found = pairs.merge(others, left_on=["label", "first", "second"], right_on=["label", "second", "first"])
    return found[found["row_y"] < found["row_x"]].set_index("row_x")["row_y"]


def _record(data: AuditedSet, removed: pd.Index) -> SurveyRecord:
    """The reader's caveat that repeats are kept as they are no longer holds."""
    caveats = [caveat for caveat in data.record["caveats"] if not Kind.DUPLICATES.among([caveat])]
    unusable = sum(len(table.contents.dropped) for table in data.opened)
    if unusable:
        caveats.append(
            Kind.DROPPED.says(f"the copies still hold the {counted(unusable, 'row')} that could not be used.")
        )
    staying = set(data.rows["source"][data.rows["label"] != ""].drop(removed))
    for number in sorted(set(data.rows["source"][removed]) - staying):
        caveats.append(Kind.DROPPED.says(f"the copy of {data.opened[number].contents.file} has no examples left."))
    return stamped(SurveyRecord(dataset=data.record["title"], data=data.record | {"caveats": caveats}))


def _table(done: Deduplication) -> ComputedResult:
    analysis = dedupe_table.ANALYSIS
    plan = {"datasets": [done.record["dataset"]], "not_available": []}
    return ComputedResult.of(dedupe_table.NAME, analysis, analysis.compute(done), plan, MadeFrom([done.record]))


@verb(DedupeSpec)
def dedupe(spec: DedupeSpec) -> Deduplicated:
    check_folder_for_copies(spec.out, _CONTENTS, spec.data, _LEFT)
    data = with_pooling_noted(open_data(spec, "dedupe"), spec, _IF_POOLED)
    rows = data.rows
    texts = same_pairs(same_texts(rows["premise"]), same_texts(rows["hypothesis"]))
    is_cleaned = exact_repeats.can_lose_rows(rows["split"], spec.clean_validation)
    _check_splits(spec, rows, is_cleaned, is_shared=pd.Series(texts).duplicated(keep=False))

    is_repeated = rows[["split", "label"]].assign(text=texts).duplicated(keep=False)
    cells = _other_cells(spec, data, is_repeated & is_cleaned)
    variants = _variants(cells, spec.distinct_by, len(rows))
    removal = exact_repeats.choose(rows, texts, is_cleaned, variants, keeps_repeats=spec.repeats == "keep")
    _check_some_stay(rows, removal.leaked)
    votes = exact_repeats.possible_votes(rows, texts, removal.duplicates)
    if spec.repeats is None:
        _check_votes(rows, texts, votes)

    staying = rows[rows["label"] != ""].drop(removal.removed.index)
    left = removal.left | {
        "conflict": exact_repeats.conflicts(staying, texts[staying.index]),
        "swapped": _swapped(staying),
    }
    matches = {DUPLICATE: removal.duplicates, LEAKED: removal.leaked, "possible vote": votes, **left}
    measured = {measure: match.index for measure, match in matches.items()}
    for measure, columns in [("respelled", ["premise", "hypothesis"]), ("other file", ["source"])]:
        differs = exact_repeats.differ_from_their_first(rows, removal.duplicates, columns)
        measured[measure] = removal.duplicates.index[differs]
    record = _record(data, removal.removed.index)
    done = Deduplication(record, rows, is_cleaned, measured, _differing(cells, removal.duplicates))
    return Deduplicated(spec.data, data, removal, left, _table(done)).saved_to(spec.out)
