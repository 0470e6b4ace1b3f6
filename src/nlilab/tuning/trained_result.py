"""What `train` returns: a result that has models too."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from nlilab.data.tables.opened_table import Opened
from nlilab.errors import InputError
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


class TrainedResult(Result):
    """The outcome of `train`. Saving it writes the models too."""

    _contents = "a trained model"

    def __init__(
        self,
        heading: str,
        computed: Sequence[ComputedResult],
        models: Sequence[tuple[Path, Tuning]],
        tables: Sequence[Opened],
        start_files: Sequence[Path],
        scratch: TemporaryDirectory,
    ) -> None:
        """`scratch` has the models of a training with no folder, for as long as this result lasts."""
        not_made = {answer.name: answer.why_it_is_empty for answer in computed if answer.tidy.empty}
        made = [answer for answer in computed if answer.name not in not_made]
        super().__init__(About(heading, not_made=not_made), made, *tables)
        self._inputs += start_files
        self._models = [(folder, run.record) for folder, run in models]
        self._effects = next(answer for answer in computed if answer.name == "training_effects")
        self._scratch = scratch

    @property
    def model(self) -> Path:
        """The folder of the first seed's model. Until the result is saved, that is a temporary one with no card."""
        first_folder, _ = self._models[0]
        return self.report.with_name("model") if self.report else first_folder

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        publish(self._models, self._effects, folder)
