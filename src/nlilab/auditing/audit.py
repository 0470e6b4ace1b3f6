"""What is wrong with this data set?"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from nlilab.auditing import card, study
from nlilab.auditing.given_data import open_data, parts_of
from nlilab.auditing.label_scores import label_scores
from nlilab.auditing.leakage import check_direction
from nlilab.auditing.review import write_review
from nlilab.auditing.word_counts import survey
from nlilab.caveats import sentence
from nlilab.data import words
from nlilab.data.audited_rows import described, quotable
from nlilab.data.tables.audited_set import AuditedSet
from nlilab.data.tables.given_table import Data
from nlilab.data.tables.how_read import readings
from nlilab.declaration import CHECKS
from nlilab.errors import InputError
from nlilab.evaluation.entries import given_models, prepared
from nlilab.options.table_options import checked
from nlilab.outputs import Audit, Examples, LabelScores, Survey
from nlilab.progress import progress
from nlilab.records import DataRecord, SurveyRecord
from nlilab.reporting.page import About
from nlilab.result import Result, choose_results, compute_results
from nlilab.storage import stamped, write_table
from nlilab.wiring.config import load_config
from nlilab.wiring.schema import Auditing
from nlilab.wording import suggest

Limits = float | Mapping[str, float]
log = logging.getLogger(__name__)
_CAUSES = {
    **dict.fromkeys(["hypothesis", "premise", "overlap", "length"], ", since too few of its rows are independent"),
    "words": ", as no word is in enough rows for a test",
    "suspects": ", without a model that is good at the task",
}
"""Why a check could not be made."""


def check_limits(limits: Any) -> Limits:
    for name, limit in limits.items() if isinstance(limits, Mapping) else [("words", limits)]:
        if name not in CHECKS:
            advice = "put a space after the colon" if ":" in str(name) else suggest(name, CHECKS)
            raise InputError(f"there is no check {name!r}; {advice}")
        if isinstance(limit, bool) or not isinstance(limit, int | float) or not 0 <= limit < 100:
            raise InputError(f"a limit is a percentage from 0 to under 100, and not {limit!r}")
    if isinstance(limits, Mapping) and not limits:
        raise InputError("the limits name no check")
    return limits


def studied(name: str, record: DataRecord, rows: pd.DataFrame) -> Audit:
    about = stamped(SurveyRecord(dataset=name, data=record), study.PACKAGES)
    return Audit(about, *study.study(rows, record["kind"]))


def _for_nli_tables(name: str, data: AuditedSet) -> dict[str, list[Any]]:
    """What Bowman et al.'s tables need. That of examples quotes a row, so a set with only a test split has none."""
    rows, measured = data.rows[["id", "premise", "hypothesis", "label"]], described(data.rows)
    counted = survey(progress(rows[measured].to_dict("records"), int(measured.sum()), "counting words"))
    record = stamped(SurveyRecord(dataset=name, data=data.record), words.PACKAGES)
    examples = rows[measured & quotable(data.rows["split"])].to_dict("records")
    return {
        "surveys": [Survey(record, *counted)],
        "training_sets": [Examples(name, data.record, examples)] if examples else [],
    }


class AuditResult(Result):
    """A `Result` that also has the checks, the review sheet and the data card."""

    def __init__(self, data: AuditedSet, outputs: Audit, scores: list[LabelScores], review: int) -> None:
        check_direction(outputs.rows, data.in_doubt)
        name, nli, self._review = data.record["title"], outputs.kind == "nli", review
        needs: dict[str, list[Any]] = {need: [outputs] for need in ("audits", "own_audits", "word_tests")}
        needs["label_scores"] = scores
        if nli:
            needs |= _for_nli_tables(name, data)
        chosen = {module: one for module, one in choose_results(needs).items() if any(map(needs.get, one.needs))}
        answers = compute_results(chosen, needs.__getitem__, load_config({}), {"datasets": [name]})
        lacking = {one.name: one.analysis.lacks or "" for one in answers if one.tidy.empty}
        answers = [one for one in answers if one.name not in lacking]
        super().__init__(About(f"Audit of {name}", not_made=lacking), answers, *data.opened)
        self._expected = (
            ["length", "words"] if outputs.kind == "text" else ["hypothesis", "premise", "overlap", "words"]
        )
        if scores:
            self._expected.append("suspects")
        self.how_read = "\n".join(readings(data.record["files"]))
        self.caveats += [one for one in map(sentence, data.record["on_votes"]) if one not in self.caveats]
        self.checks = card.checks_table(answers)
        """All that was looked for, the worst first: the percentage of the rows that it affects, and what to do."""
        self.card = card.render(answers)
        """A summary in Markdown, for a data card."""
        self.annotators = pd.DataFrame({"annotator": data.annotators.values(), "name": data.annotators.keys()})

    def failures(self, limits: Limits) -> list[str]:
        """A line for each check whose value is above its limit. A single limit is for all checks.

        A check that could not be made is an InputError if the limits name it. So is a check for shortcuts that a single
        limit covers, if the data would otherwise pass. Any other that a single limit leaves untested is logged.
        """
        made, limits = self.checks.set_index("check"), check_limits(limits)
        is_single = not isinstance(limits, Mapping)
        named = limits if isinstance(limits, Mapping) else dict.fromkeys([*made.index, *self._expected], limits)
        missing = [name for name in named if name not in made.index]
        failures = [
            f"The check {name} fails, with {made['value'][name]:.3g} against a limit of {limit:g}. "
            + made["finding"][name]
            for name, limit in named.items()
            if name not in missing and made["value"][name] > limit
        ]
        if missing and not (is_single and failures):
            causes = [_CAUSES[name] for name in missing if name in _CAUSES and name in {*self._expected, "suspects"}]
            raise InputError(
                f"this data doesn't allow the check{'s' * (len(missing) > 1)} {', '.join(missing)}"
                f"{''.join(dict.fromkeys(causes))}. Set limits only on those that it allows: {', '.join(made.index)}"
            )
        if is_single:
            optional = ("annotators", "leakage", "contested", "suspects")
            if untested := [name for name in dict.fromkeys([*missing, *optional]) if name not in made.index]:
                log.warning("The limit was not tested on what this audit could not check: %s.", ", ".join(untested))
        return failures

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        (folder / "data_card.md").write_text(self.card, encoding="utf-8")
        write_table(folder / "checks.tsv", self.checks)
        write_review(folder / "review", self.tables["suspect_labels"], self._review)


def _scores(given: Any, data: AuditedSet, tables: list[Data], device: str) -> LabelScores:
    plan, *others = given_models([given] if isinstance(given, list) else given)
    nli = data.record["kind"] == "nli"
    if others or not (nli or plan.backend.takes_any_task):
        raise InputError(f"an audit takes one model{', and for a set that is not NLI a classifier' * (not nli)}")

    @contextmanager
    def on_device() -> Iterator[Any]:
        from nlilab.runtime.devices import named_device, true_fp32

        with true_fp32(named_device(device)):
            yield named_device(device), None

    scores = label_scores(prepared(plan, device, tables), data.record, data.rows, on_device)
    return LabelScores(data.record["title"], *scores)


def audit(
    data: Data,
    *,
    model: Any = None,
    review: int = 200,
    device: str = "auto",
    name: str | None = None,
    nli: bool | None = None,
    train_split: str | Sequence[str] | None = None,
    columns: Mapping[str, Any] | None = None,
    labels: Mapping[Any, str | None] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    quoted: bool | None = None,
) -> AuditResult:
    """Find the shortcuts, repeats, leakage and suspect labels of a set of labelled texts or pairs of texts.

    Args:
        data: A DataFrame, a `datasets.Dataset`, the path of a file, or a hub id such as "owner/name:split". Or a list
            of those, or a dict of either by split.
        model: To rank the suspect labels: one model, in any form that `evaluate` takes and that gives probabilities.
        review: How many rows go into the review sheet.
        device: For the model: "cpu", "mps", "cuda" or one GPU such as "cuda:1".
        name: What the results call the data.
        nli: Whether it is an NLI set. By default its columns and labels tell.
        train_split: The splits, or the files, that are for training, if their names don't say so.
        columns: Its names for the premise, hypothesis, text, label, id, annotator, votes, split and group, if they
            are unusual: {"premise": "passage"}.
        labels: Its labels, if they are numbers or unusual: {0: "entailment", 1: "neutral", -1: None}.
        sheet: Of a workbook that has several with examples.
        encoding: Of a text file that is not UTF-8.
        quoted: Whether the quotation marks of a tab-separated file are quoting, if the file doesn't show it.
    """
    review = checked(Auditing, review=review).review
    reading: dict[str, Any] = {"columns": columns, "labels": labels, "sheet": sheet, "encoding": encoding}
    opened = open_data(data, name, nli, train_split=train_split, quoted=quoted, **reading)
    scores = [] if model is None else [_scores(model, opened, [table for _, table in parts_of(data)], device)]
    return AuditResult(opened, studied(opened.record["title"], opened.record, opened.rows), scores, review)
