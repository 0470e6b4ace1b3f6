"""Which of a grid's stored results an earlier release made, so that they need a check, and which may be made again.

The checks themselves are in `reruns.migrations.rechecks`. A job is named as its receipt is: read/own/mine.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from pathlib import Path

from nlilab.reruns.checksums import has_weights
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.migrations.faults import is_from_before_the_checks
from nlilab.reruns.migrations.rechecks import RECHECK, TRAINED_STAGES
from nlilab.reruns.receipts import Receipt, by_earlier_release, read_receipt, readable_receipts
from nlilab.wiring.grid import Grid
from nlilab.wiring.inputs import own_files
from nlilab.wiring.own_data import OWN
from nlilab.wiring.schema import STAGES


def _used_a_declared_family(receipt: Receipt) -> bool:
    return any(name.startswith("nlilab/models/families/") and "__init__" not in name for name in receipt["code"])


class Rechecks:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._ledger = Ledger(grid.results)

    def _tables(self, *splits: str) -> list[Path]:
        return [own_files(self._grid, split)["table"] for split in splits if split in self._grid.sources]

    def _readings(self) -> Iterator[tuple[str, list[Path]]]:
        """Each job that may read a user's files, with those files."""
        grid = self._grid
        for name in grid.config.datasets:
            yield f"read/own/{name}", self._tables(grid.catalogue[name].train, grid.catalogue[name].validation)
        for name, pairs in grid.pair_plans.items():
            if pairs.source:
                yield f"read/own/pairs/{name}", self._tables(pairs.split)
        for key in grid.test_files:
            yield f"read/test/{key}", self._tables(f"{OWN}test/{key}")
        for model, test in product(grid.evaluated, [*grid.test_sets, grid.edits]):
            if model.backend.is_lookup:
                yield f"evaluations/{model.key}/{test.key}", model.backend.files()

    def _patchings(self) -> Iterator[str]:
        """Each job that is the first to patch a ready checkpoint on a pair set, if the weights are still there."""
        grid = self._grid
        for key in grid.checkpoints:
            if has_weights(grid.results / "models" / key):
                yield from (f"sweeps/{key}/{pairs}" for pairs in grid.pairs)
                if key in grid.whole_models:
                    yield from (f"whole_model/{key}/{pairs}/screen" for pairs in grid.whole_pairs)

    def _earlier_receipt(self, job: str) -> Receipt | None:
        """If an earlier release ran the job, and its records and examples are still there."""
        path = self._ledger.folder / f"{job}.json"
        if not path.is_file():
            return None
        receipt = read_receipt(path)
        stored = [self._grid.results / name for name in receipt["outputs"] if name.endswith((".json", ".jsonl"))]
        return receipt if by_earlier_release(receipt) and all(map(Path.exists, stored)) else None

    def _had_no_checks(self, receipt: Receipt) -> bool:
        record = self._ledger.record(receipt) if "former" in receipt else None
        return record is not None and is_from_before_the_checks(record)

    def _may_have_read_padding(self, encoder: str) -> bool:
        """Whether it was trained without a check of that. The declared families mask their padding."""
        for stage in TRAINED_STAGES:
            for receipt in readable_receipts(self._ledger.folder / stage / encoder):
                if _used_a_declared_family(receipt):
                    return False
                if self._had_no_checks(receipt):
                    return True
        return False

    @cached_property
    def _due(self) -> list[str]:
        due = []
        for job, files in self._readings():
            if files and all(map(Path.exists, files)) and self._earlier_receipt(job):
                due.append(job)
        for job in self._patchings():
            receipt = self._earlier_receipt(job)
            if receipt and self._had_no_checks(receipt):
                due.append(job)
        return due + [f"encoders/{key}" for key in self._grid.starts if self._may_have_read_padding(key)]

    def outcomes(self, jobs: Iterable[str] | None = None) -> list[Path]:
        """The files of the checks that are due for these jobs, or for all."""
        due = self._due if jobs is None else [job for job in jobs if job in self._due]
        return [self._grid.results / f"rechecks/{job}{RECHECK}" for job in due]

    def _was_trained_on(self, dataset: str) -> bool:
        for name in (dataset, f"{dataset}_filtered", f"{dataset}_random"):
            patterns = [f"maps/*/{name}.json", *(f"{stage}/*/{name}/*.json" for stage in STAGES)]
            if any(any(self._ledger.folder.glob(pattern)) for pattern in patterns):
                return True
        return False

    def _can_patch_again(self) -> bool:
        folders = (self._grid.results / "models" / model for model in self._grid.models)
        return all(has_weights(folder) for folder in folders if folder.exists())

    def _can_score_again(self) -> bool:
        return not any(model.backend.has_lost_weights() for model in self._grid.evaluated)

    def may_remake(self, job: str) -> bool:
        """Whether all that rests on a job that reads a file can be made again without a training."""
        if job.startswith("evaluations/"):
            return True
        if job.startswith("read/test/"):
            return self._can_score_again()
        if job.startswith("read/own/pairs/"):
            return self._can_patch_again()
        dataset = job.removeprefix("read/own/")
        has_pairs = any(pairs.dataset == dataset for pairs in self._grid.config.neuron_study.pairs)
        return not self._was_trained_on(dataset) and (self._can_patch_again() or not has_pairs)

    def awaited_by(self, job: str) -> list[Path]:
        """The job's own check, if that decides whether it runs again."""
        return [file for file in self.outcomes([job]) if self.may_remake(job)]
