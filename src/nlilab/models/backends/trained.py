"""A model that the workflow has trained, by its run's folder in a results folder."""

from pathlib import Path

from nlilab.errors import InputError
from nlilab.models.backend import Options
from nlilab.models.folders import has_weights, is_stored_training
from nlilab.models.torch_backend import TorchBackend
from nlilab.records import RunRecord, ScoringRecord


class TrainedBackend(TorchBackend):
    kind = "trained"
    description = "a training"
    can_be_patched = True

    @classmethod
    def claims(cls, source: str, options: Options) -> bool:
        return is_stored_training(Path(source).expanduser())

    @property
    def _folder(self) -> Path:
        return Path(self.source).expanduser()

    @property
    def _is_of_neuron_study(self) -> bool:
        """By its place, since it may be yet to be trained. Such a model's weights lie beside its record."""
        return self._folder.parent.name == "models"

    def files(self) -> list[Path]:
        if self._is_of_neuron_study:
            return [self._folder]
        return [self._folder / "run.json", self._folder / "encoder"]

    def identity(self) -> Options:
        """A training is known by its files, wherever they lie."""
        return self.options

    def has_lost_weights(self) -> bool:
        weights = self._folder if self._is_of_neuron_study else self._folder / "encoder"
        return self.files()[0].exists() and not has_weights(weights)

    def load(self) -> None:
        from nlilab.models.classifier import Classifier
        from nlilab.models.loading import load_classifier
        from nlilab.models.trained_scorer import TrainedScorer
        from nlilab.storage import read_record

        run: RunRecord = read_record(self._folder / "run.json")
        self.origin = ScoringRecord(trained=run, caveats=run["training_caveats"])
        if "task" not in run:
            self.scorer = Classifier(self.name, load_classifier(self._folder))
        elif run["task"] in ("nli", "hypothesis_only") and has_weights(self._folder / "encoder"):
            self.scorer = TrainedScorer(self.name, self._folder / "encoder", run)
        else:
            problem = f"{self._folder} must be an NLI or hypothesis-only training whose weights were kept"
            raise InputError(f"{problem}. To score a transfer run, first make a classifier of it with nlilab export")


BACKEND = TrainedBackend
