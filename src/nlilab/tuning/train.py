"""What does this data do to this model?"""

import logging
import shutil
import tempfile
from pathlib import Path

from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.data.tables.opened_table import Opened
from nlilab.errors import InputError
from nlilab.evaluation.boards import check_by
from nlilab.evaluation.entries import GivenSet, prepared
from nlilab.evaluation.options import as_entry
from nlilab.evaluation.running import read_set
from nlilab.evaluation.steps import TABLE, UsersTable
from nlilab.models.backend import Backend
from nlilab.options.specs import files_among, verb
from nlilab.outputs import Scoring, Tuning
from nlilab.pipeline.runner import KEPT, Runner
from nlilab.records import HeadRecord
from nlilab.result import check_folder, choose_results, compute_results
from nlilab.storage import read_record
from nlilab.tuning import steps
from nlilab.tuning.description import trained_name
from nlilab.tuning.head_choice import check_test_set
from nlilab.tuning.held_start import as_saved
from nlilab.tuning.options import TrainSpec
from nlilab.tuning.plans import TrainingPlan, UsedSet
from nlilab.tuning.rehearsal import rehearses_by_default
from nlilab.tuning.trained_result import TrainedResult, check_places
from nlilab.wording import counted

log = logging.getLogger(__name__)


class _Training:
    """Takes one training through its steps, in this process."""

    def __init__(self, spec: TrainSpec, plan: TrainingPlan, runner: Runner) -> None:
        self._spec = spec
        self._plan = plan
        self._runner = runner
        self.tables: list[Opened] = []
        """The user's, as they were read."""
        self.tests: dict[str, tuple[UsedSet, EvaluationSet]] = {}
        """By key."""

    def _read(self, used: UsedSet) -> EvaluationSet:
        if used.plan.declared:
            try:
                return read_set(self._runner, GivenSet(used.plan, used.plan.name), self._spec).test
            except InputError as error:
                if used.only_for_nli:
                    raise InputError(f"{error}\n{used.why_by_default}") from error
                raise
        self._runner.give(TABLE, UsersTable(used.data), test=used.key)
        data = self._runner.get(steps.LABELLED_SET, used.reading_settings, test=used.key)
        self.tables.append(self._runner.get(steps.LABELLED_TABLE, test=used.key))
        return data

    def _read_tests(self, head: HeadRecord) -> None:
        for used in self._plan.tests:
            if used.only_for_nli and head["kind"] != "nli":
                continue
            test = self._read(used)
            check_test_set(head, test)
            self.tests[used.key] = (used, test)
        if not self.tests and self._spec.test_on is None:
            log.warning("Warning: there is no test set, so the model won't be scored. Name one with test_on.")
        if self._spec.by:
            if not self.tests:
                raise InputError("by: there is no test set to break down. Name one with test_on")
            check_by(self._spec.by, [test.examples for _, test in self.tests.values()])

    def prepare(self, start: Backend) -> None:
        """Read and check everything, so that a mistake shows before anything is trained."""
        self._runner.give(steps.TAUGHT, list(map(self._read, self._plan.trained_on)))
        self._runner.give(steps.START, start)
        head = self._runner.get(steps.HEAD)
        self._read_tests(head)
        kept = self._plan.kept
        if kept and (rehearses_by_default(head) or not kept.only_for_nli):
            self._runner.give(steps.KEPT, self._read(kept))
        self._runner.get(steps.REHEARSED, {"only_for_nli": bool(kept and kept.only_for_nli)})

    def scorings(self, seed: int | None) -> dict[str, Scoring]:
        """By the key of the test set. With no seed, they are the starting model's."""
        artifact = steps.AFTER if seed else steps.BEFORE
        name = f"seed {seed}" if seed else steps.STARTING_MODEL
        scorings = {}
        for key, (used, test) in self.tests.items():
            table, record = self._runner.get(artifact, {"only_for_nli": False}, test=key, seed=str(seed))
            scorings[key] = Scoring(name, used.plan.name, record, table, test.examples)
        return scorings

    def model(self, seed: int) -> tuple[Path, Tuning]:
        folder = self._runner.get(steps.TRAINED, seed=str(seed))
        return folder, Tuning(read_record(folder.with_name("training.json")))


def _train_in(out: Path, spec: TrainSpec, plan: TrainingPlan) -> TrainedResult:
    chosen = choose_results(["trainings", "training_scorings"])
    with Runner(steps.STEPS, spec, out=out, device=spec.device) as runner:
        training = _Training(spec, plan, runner)
        start = prepared(plan.start, spec.device)
        try:
            training.prepare(start)
            by_model = [training.scorings(None)]
        finally:
            start.close()
        models = []
        for seed in plan.seeds:
            models.append(training.model(seed))
            by_model.append(training.scorings(seed))
        if runner.reused:
            log.warning("Reused %s, which an earlier run had kept in %s.", counted(len(runner.reused), "result"), out)

        runs = [run for _, run in models]
        scorings = [of_model[key] for key in training.tests for of_model in by_model]
        computed = compute_results(chosen, {"trainings": runs, "training_scorings": scorings}, spec, {})
        return TrainedResult(trained_name(runs[0].record), computed, models, training.tables).saved_to(out)


def _checked_plan(out: Path, spec: TrainSpec) -> TrainingPlan:
    """Before minutes of work, refuse a folder that the result could not be saved to."""
    inputs = files_among([spec.on, spec.keep, spec.test_on])
    check_folder(out, "a trained model", inputs)
    entry = as_entry(spec.model, "model")
    is_loaded = not isinstance(entry["model"], str)
    plan = TrainingPlan(as_saved(entry, out / KEPT / "start") if is_loaded else entry, spec.on, spec)
    check_places(out, plan.seeds, [] if is_loaded else plan.start.backend.files())
    return plan


@verb(TrainSpec)
def train(spec: TrainSpec) -> TrainedResult:
    if spec.folder:
        return _train_in(spec.folder, spec, _checked_plan(spec.folder, spec))
    out = Path(tempfile.mkdtemp(prefix="nlilab-"))
    try:
        result = _train_in(out, spec, _checked_plan(out, spec))
    finally:
        shutil.rmtree(out / KEPT, ignore_errors=True)  # no later run could find it
    log.warning("With no out, the model is saved in the temporary folder %s. To keep it, call the result's save.", out)
    return result
