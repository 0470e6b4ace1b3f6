"""One of several audited data sets, with each row's part in every measure that they are compared in."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from nlilab.auditing import votes
from nlilab.auditing.comparing.measures import BASELINES, LABEL
from nlilab.auditing.comparing.shared_texts import found_in, original_among, worded
from nlilab.auditing.features import Features
from nlilab.auditing.results import repeated_rows
from nlilab.auditing.study import RIGHT, right_in_training
from nlilab.caveats import Kind, kind_of
from nlilab.outputs import Audit
from nlilab.stats.two_samples import Observations

_WITHIN_SPLITS = {"duplicates": ["duplicate", "near-duplicate"], "conflicts": ["conflict"]}
_BETWEEN_SPLITS = {"leakage": ["leaked"], "shared_premises": ["shared premise"]}
"""By check, the measures of `repeated_rows` that it counts."""


class ComparedSet:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.name = audit.record["dataset"]
        self.original: ComparedSet | None = None
        """The set that this one is a revision of, if that is known."""

    @property
    def caveats(self) -> list[str]:
        """Those of its data, less the counts of repeats, which the comparison gives itself."""
        notes = self.audit.record["data"]["caveats"]
        return [caveat for caveat in notes if kind_of(caveat) not in (Kind.DUPLICATES, Kind.OVERLAP)]

    @cached_property
    def _worded(self) -> pd.DataFrame:
        return worded(self.audit.rows)

    @cached_property
    def _premises(self) -> pd.Series:
        """A single text stands in for its premise."""
        return self._worded["hypothesis" if self.audit.kind == "text" else "premise"]

    def found_in(self, other: "ComparedSet") -> pd.DataFrame:
        """For each labelled row, which parts of it the other set has too."""
        return found_in(self._worded.loc[self.audit.labelled.index], other._worded.loc[other.audit.labelled.index])

    def observed(self, values: pd.Series) -> Observations:
        """`values` are for some of its rows, by their index."""
        groups = self.audit.rows.loc[values.index, "group"]
        return Observations(values.to_numpy(), groups.to_numpy(), self._premises[values.index].to_numpy())

    def _repeats(self) -> Iterator[tuple[str, pd.Series]]:
        counts, listed = repeated_rows.compute([self.audit])
        rows = self.audit.rows
        in_later_splits = rows.index[rows["split"] != rows["split"].iloc[0]]
        for checks, among in [(_WITHIN_SPLITS, self.audit.labelled.index), (_BETWEEN_SPLITS, in_later_splits)]:
            for check, measures in checks.items():
                if counts["measure"].isin(measures).any():
                    yield check, pd.Series(among.isin(listed.index[listed["measure"].isin(measures)]), among)

    def _of_texts(self) -> Iterator[tuple[str, pd.Series]]:
        rows = self.audit.measured
        yield "hypothesis_length", rows["hypothesis_length"].astype(float)
        yield "negation", rows["negated"].astype(bool)
        if self.audit.kind == "text":
            return
        texts = self._worded.loc[rows.index]
        yield "premise_length", rows["premise_length"].astype(float)
        yield "copied_premise", texts["premise"] == texts["hypothesis"]
        yield "word_overlap", pd.Series(100 * self._features.hypothesis_words_in_premise, rows.index, float)

    @cached_property
    def measures(self) -> dict[str, Observations]:
        """All but the baselines and the shares of the labels, which depend on the set that it is compared with."""
        by_row = dict([*self._repeats(), *self._of_texts()])
        vote_counts = votes.vote_counts(self.audit.rows)
        if len(vote_counts):
            by_row["contested"] = votes.is_contested(vote_counts, self.audit.rows.loc[vote_counts.index, "label"])
        if self.original:
            found = self.found_in(self.original)
            if can_be_revisions(found, self.audit.kind):
                by_row["unchanged"] = found["same_text"]
        return {name: self.observed(values) for name, values in by_row.items()}

    def label_shares(self, labels: pd.Series, shown: Iterable[str]) -> dict[str, Observations]:
        """`labels` are those of its measured rows, as they are called in the comparison."""
        return {LABEL + label: self.observed(labels == label) for label in shown}

    @cached_property
    def _features(self) -> Features:
        return Features.of(self.audit.measured)

    def _outcomes(self, right: dict[str, pd.Series]) -> dict[str, Observations]:
        """`right` has the study's columns. A model that had too few groups to be cross-validated is left out."""
        outcomes = {name: right[RIGHT + name] for name in BASELINES if RIGHT + name in right}
        return {name: self.observed(values == 1) for name, values in outcomes.items() if values.notna().all()}

    def own_baselines(self) -> dict[str, Observations]:
        """Whether each cheap model of its audit got each row right."""
        return self._outcomes(dict(self.audit.measured.items()))

    def baselines_on(self, sample: pd.DataFrame) -> dict[str, Observations]:
        """The same, for models that are cross-validated within a sample of its measured rows."""
        features = self._features.part(np.flatnonzero(self.audit.measured.index.isin(sample.index)))
        return self._outcomes(right_in_training(sample.assign(annotator=""), features, self.audit.kind))


def can_be_revisions(found: pd.DataFrame, kind: str) -> bool:
    """Whether most rows keep one of the other set's two texts. Nothing shows that for single texts."""
    return kind == "text" or (found["same_premise"] | found["same_hypothesis"]).mean() > 0.5


def compared_sets(audits: Iterable[Audit], original: str | None) -> list[ComparedSet]:
    """`original` is the option of that name."""
    sets = {audit.record["dataset"]: ComparedSet(audit) for audit in audits}
    source = sets.get(original_among(sets, original) or "")
    for compared in sets.values():
        if compared is not source:
            compared.original = source
    return list(sets.values())
