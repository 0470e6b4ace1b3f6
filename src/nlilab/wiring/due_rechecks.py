"""Which of a grid's stored results an earlier release made, so that they need a check, and which may be made again."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from pathlib import Path

from nlilab.reruns.checksums import has_weights
from nlilab.reruns.migrations.rechecks import RECHECK, TRAINED_STAGES
from nlilab.reruns.receipts import by_earlier_release, read_receipt
from nlilab.wiring.grid import Grid
from nlilab.wiring.inputs import own_files
from nlilab.wiring.own_data import OWN
from nlilab.wiring.schema import STAGES


class Rechecks:
    """A job is named as its receipt is: read/own/mine."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    def _tables(self, *splits: str) -> list[Path]:
        return [own_files(self._grid, split)["table"] for split in splits if split in self._grid.sources]

    def _candidates(self) -> Iterator[tuple[str, list[Path]]]:
        """Each job that reads a user's files or patches a user's model, with those."""
        grid = self._grid
        for name in grid.config.datasets:
            yield f"read/own/{name}", self._tables(grid.catalogue[name].train, grid.catalogue[name].validation)
        for name, pairs in grid.pair_plans.items():
            yield f"read/own/pairs/{name}", self._tables(pairs.split) if pairs.source else []
        for key in grid.test_files:
            yield f"read/test/{key}", self._tables(f"{OWN}test/{key}")
        for model, test in product(grid.evaluated, [*grid.test_sets, grid.edits]):
            if model.backend.is_lookup:
                yield f"evaluations/{model.key}/{test.key}", model.backend.files()
        for key in grid.checkpoints:
            if has_weights(folder := grid.results / "models" / key):
                yield from ((f"sweeps/{key}/{pairs}", [folder]) for pairs in grid.pairs)
                if key in grid.whole_models:
                    yield from ((f"whole_model/{key}/{pairs}/screen", [folder]) for pairs in grid.whole_pairs)

    @cached_property
    def _due(self) -> list[str]:
        results, due = self._grid.results, []
        for job, files in self._candidates():
            path = results / f"receipts/{job}.json"
            if files and path.is_file() and by_earlier_release(receipt := read_receipt(path)):
                stored = [results / name for name in receipt["outputs"] if name.endswith((".json", ".jsonl"))]
                if all(file.exists() for file in (*files, *stored)):
                    due.append(job)
        return due + [f"encoders/{key}" for key in self._grid.starts if self._may_have_read_padding(key)]

    def _may_have_read_padding(self, encoder: str) -> bool:
        """Whether an earlier release trained it, and it is of none of the declared families, which mask theirs."""
        for stage in TRAINED_STAGES:
            for path in (self._grid.results / "receipts" / stage / encoder).rglob("*.json"):
                with suppress(FileNotFoundError):  # a job that starts meanwhile withdraws its receipt
                    receipt = read_receipt(path)
                    if any(fnmatchcase(name, "nlilab/models/families/[a-z]*.py") for name in receipt["code"]):
                        return False
                    if by_earlier_release(receipt):
                        return True
        return False

    def outcomes(self, jobs: Iterable[str] | None = None) -> list[Path]:
        """The files of the checks that are due for these jobs, or for all."""
        due = self._due if jobs is None else [job for job in jobs if job in self._due]
        return [self._grid.results / f"rechecks/{job}{RECHECK}" for job in due]

    def _was_trained_on(self, dataset: str) -> bool:
        names = [dataset, f"{dataset}_filtered", f"{dataset}_random"]
        patterns = [f"{stage}/*/{name}/*.json" for stage in STAGES for name in names]
        patterns += [f"maps/*/{name}.json" for name in names]
        return any(any((self._grid.results / "receipts").glob(pattern)) for pattern in patterns)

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
