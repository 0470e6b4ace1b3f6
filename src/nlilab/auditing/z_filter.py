"""Hand back a training set with fewer shortcuts, and an audit of it before and after."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from nlilab.auditing import filtering, steps
from nlilab.auditing.audit import WHOLE_SET, surveyed
from nlilab.auditing.audit_result import AuditResult, SetOutputs
from nlilab.auditing.edited import LISTED_COLUMNS, Edited, WithRowsRemoved, check_folder_for_copies
from nlilab.auditing.given_data import open_data
from nlilab.auditing.options import FilterSpec, Reviewing
from nlilab.auditing.set_rows import SetRows, TrainingSet
from nlilab.caveats import Kind, sentence
from nlilab.data.audited_rows import are_tested_for_shortcuts
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.given_table import Data
from nlilab.data.tables.how_read import readings
from nlilab.options.specs import verb
from nlilab.output_folder import Contents
from nlilab.outputs import Audit
from nlilab.pipeline.runner import Runner
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.page import About
from nlilab.result import choose_results, compute_results
from nlilab.wording import counted

_CONTENTS: Contents = "filtered data"


class Filtered(WithRowsRemoved):
    """A `Result` that compares a set before and after filtering, and has the filtered set."""

    _contents = _CONTENTS

    def __init__(
        self,
        given: Data,
        whole: AuditedSet,
        reasons: pd.Series,
        comparison: list[ComputedResult],
        before: AuditResult,
        after: AuditResult,
    ) -> None:
        super().__init__(About(f"Filtering of {whole.record['title']}"), comparison, *whole.opened)
        self.how_read = "\n".join(readings(whole.record["files"]))
        unusable = sum(len(table.contents.dropped) for table in whole.opened)
        if unusable:
            wording = f"the copies still hold the {counted(unusable, 'row')} that could not be used, unfiltered."
            self.caveats.append(sentence(Kind.FILTERED.says(wording)))
        self._edited = Edited(given, whole, reasons.index, pd.Series())
        self.removed = whole.rows.loc[reasons.index, LISTED_COLUMNS].assign(reason=reasons)
        """The removed rows, each with the shortcut that removed it."""
        self.before = before
        """The audit of the set as it was given."""
        self.after = after
        """The audit of the filtered set."""

    def _write(self, folder: Path) -> None:
        """The filtered files go to `data/`, and the audits to `before/` and `after/`."""
        self.before._write(folder / "before")
        self.after._write(folder / "after")
        super()._write(folder)


def _sampled(whole: AuditedSet, role: str, sample: steps.Sample, spec: FilterSpec) -> AuditedSet:
    """The set with only the sample's training rows, and all its other rows."""
    is_sampled = whole.rows.index.isin([example["row"] for example in sample.examples])
    rows = whole.rows[is_sampled | ~are_tested_for_shortcuts(whole.rows)]
    name = whole.record["title"]
    record = filtering.record_of(whole.record, name, role, f"{name} ({role})", len(rows), spec.filter_settings)
    return replace(whole, record=record, rows=rows)


def _filter(runner: Runner, spec: FilterSpec, whole: AuditedSet) -> tuple[pd.Series, AuditedSet, AuditedSet]:
    """The reason for each removed row, the filtered set, and the random sample."""
    training = whole.rows[are_tested_for_shortcuts(whole.rows)]
    # The copies are made from the user's own files, so a sample need only say which rows it has.
    row_numbers = [{"row": row} for row in training.index.tolist()]
    runner.give(
        steps.TRAINING_SET, TrainingSet(whole.record, training.reset_index(drop=True), row_numbers), name=WHOLE_SET
    )
    removed = runner.get(steps.REMOVED, {"settings": spec.filter_settings}, name=WHOLE_SET)
    reasons = removed["reason"].set_axis(training.index[removed["row"].to_numpy(int)])
    filtered = _sampled(whole, "filtered", runner.get(steps.FILTERED, name=WHOLE_SET), spec)
    random = _sampled(whole, "random", runner.get(steps.RANDOM_SAMPLE, name=WHOLE_SET), spec)
    return reasons, filtered, random


def _studied(runner: Runner, key: str, data: AuditedSet) -> Audit:
    runner.give(steps.AUDITED_SET, SetRows.of(data), name=key)
    return runner.get(steps.AUDIT, {"dataset": data.record["title"]}, name=key)


@verb(FilterSpec)
def z_filter(spec: FilterSpec) -> Filtered:
    check_folder_for_copies(spec.out, _CONTENTS, spec.data)
    whole = open_data(spec, "filter")
    with Runner(steps.STEPS, spec, out=spec.folder) as runner:
        reasons, filtered, random = _filter(runner, spec, whole)
        whole_audit = _studied(runner, WHOLE_SET, whole)
        filtered_audit = _studied(runner, "filtered", filtered)
        outputs = {"filter_audits": [whole_audit, filtered_audit, _studied(runner, "random", random)]}
        comparison = compute_results(choose_results(outputs), outputs, spec, {"datasets": [whole.record["title"]]})

        # The comparison has the caveats on filtering. The audit of what is left has only those of the data.
        left = replace(filtered, record=filtered.record | {"caveats": whole.record["caveats"]})
        left_audit = replace(filtered_audit, record=filtered_audit.record | {"data": left.record})
        before = AuditResult(SetOutputs(whole, whole_audit, surveyed(runner, WHOLE_SET, whole)), Reviewing())
        after = AuditResult(SetOutputs(left, left_audit, surveyed(runner, "filtered", left)), Reviewing())
        return Filtered(spec.data, whole, reasons, comparison, before, after).saved_to(spec.out)
