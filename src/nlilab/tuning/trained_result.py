"""What `train` returns: a result that has models too."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from nlilab.data.tables.opened_table import Opened
from nlilab.errors import InputError
from nlilab.models.folders import LINEAGE
from nlilab.output_folder import OutputFolder
from nlilab.outputs import Tuning
from nlilab.pipeline.runner import KEPT
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.page import About
from nlilab.result import Result
from nlilab.tuning.publishing import place_of, publish


def check_places(out: Path, seeds: Iterable[int], inputs: Sequence[Path]) -> None:
    """Before the training, refuse a folder whose models can't be replaced. A stray file would change what loads."""
    kept = (out / KEPT).resolve()
    if any(file.resolve().is_relative_to(kept) for file in inputs):
        raise InputError(f"this would replace the model in {kept}, which it starts from. Choose another folder")
    files = [file for seed in seeds for file in (out / place_of(seed)).glob("[!.]*") if file.is_file()]
    OutputFolder(out, "a trained model", inputs).check(file.relative_to(out).as_posix() for file in files)


def _note_in(folder: Path) -> bytes | None:
    """It has the checksums of the model's weights."""
    return (folder / LINEAGE).read_bytes() if (folder / LINEAGE).is_file() else None


class TrainedResult(Result):
    """The outcome of `train`. Saving it writes the models too."""

    _contents = "a trained model"

    def __init__(
        self,
        heading: str,
        computed: Sequence[ComputedResult],
        models: Sequence[tuple[Path, Tuning]],
        tables: Sequence[Opened],
    ) -> None:
        not_made = {answer.name: answer.why_it_is_empty for answer in computed if answer.tidy.empty}
        made = [answer for answer in computed if answer.name not in not_made]
        super().__init__(About(heading, not_made=not_made), made, *tables)
        self._models = [(folder, run.record) for folder, run in models]
        self._notes = [_note_in(folder) for folder, _ in models]
        self._effects = next(answer for answer in computed if answer.name == "training_effects")

    @property
    def model(self) -> Path:
        """The folder of the first seed's model, where it was last saved."""
        first_folder, _ = self._models[0]
        return first_folder

    def save(self, out: str | os.PathLike[str]) -> Path:
        for (folder, _), note in zip(self._models, self._notes, strict=True):
            if _note_in(folder) != note:
                raise InputError(f"{folder} no longer holds this result's model, so the result can't be saved again")
        report = super().save(out)
        self._models = [(report.parent / place_of(run["seed"]), run) for _, run in self._models]
        return report

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        publish(self._models, self._effects, folder)
