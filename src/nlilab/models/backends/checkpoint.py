"""A model of transformers: a hub id, a folder, or one that is already loaded.

Only its files tell whether it is a classifier or a language model. So once it is loaded, it is handed to the back end
`classifier` or `prompted`.
"""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, cast

from nlilab.errors import InputError
from nlilab.models import folders
from nlilab.models.backend import BulkBackend, Options, Query
from nlilab.models.backend_choice import backend_named
from nlilab.models.held_models import held_model, is_bare_model
from nlilab.models.saved_configs import is_classifier
from nlilab.models.torch_backend import CheckpointKind, TorchBackend, check_device
from nlilab.records import ModelRecord, ScoringRecord

if TYPE_CHECKING:
    from nlilab.models.answers.tables import Predictions
    from nlilab.models.scorer import Scorer


class CheckpointBackend(BulkBackend):
    kind = "checkpoint"
    description = "a model"
    option_names = ("revision", "labels", "max_length", "prompt")
    shared_option_names = ("precision", "prompt")
    packages = TorchBackend.packages
    is_fallback = True
    is_fetched = True
    runs_users_code = False
    takes_any_task = True
    can_be_patched = True

    @classmethod
    def claims(cls, source: str, options: Options) -> bool:
        return True

    @classmethod
    def claims_object(cls, given: object) -> str | None:
        held = held_model(given)
        if held is None and is_bare_model(given):
            raise InputError("a loaded model needs its tokenizer. Give both, as (model, tokenizer)")
        if held is None:
            return None
        name = held.model.config.name_or_path or "the model"
        return f"{name} with an adapter" if hasattr(held.model, "peft_config") else name

    def files(self) -> list[Path]:
        return folders.local_files(self.source) if self.held is None else []

    def identity(self) -> Options:
        """The record of its fetching has its source."""
        return self.options

    def prepare(self, device: str, given_sets: Sequence[object]) -> None:
        from nlilab.models.snapshots import resolve

        check_device(device)
        held = held_model(self.held)
        if held is None:
            self.fetched = resolve(self.source, self.options.get("revision"))
            if "prompt" not in self.entry_options and _is_plainly_a_classifier(self.fetched):
                # Then another default prompt, for the language models beside it, is no reason to score it again.
                self.options = {name: value for name, value in self.options.items() if name != "prompt"}
                self.prompt_examples = None
        elif device != "auto" and not str(held.model.device).startswith(device):
            raise InputError(
                f"{self.name} is on {held.model.device}, and a loaded model is scored where it is. Move it first"
            )

    def contents(self) -> object:
        """A folder's checksums or the hub's commit, and those of an adapter's base."""
        assert self.fetched
        models = [self.fetched, self.fetched.get("base")]
        return [(model["revision"], model.get("checksums")) for model in models if model]

    def load(self) -> None:
        from nlilab.models.digests import weights_digest
        from nlilab.models.history import History, history_of
        from nlilab.models.loading import load_for_scoring, with_tokenizer
        from nlilab.models.snapshots import folder_of
        from nlilab.models.stored_training import as_classifier

        held = held_model(self.held)
        if held is None:
            assert self.fetched
            files = folder_of(self.fetched)
            self._history = history_of(self.name, files)
            if isinstance(files, Path) and folders.is_stored_training(files):  # which `train` can start from
                self._pretrained = as_classifier(files)
            else:
                self._pretrained = load_for_scoring(files, self.options.get("precision", "fp32"))
            self._model_record = self.fetched
        else:
            self._history = History()
            self._pretrained = with_tokenizer(self.name, held.model, deepcopy(held.tokenizer), offsets=False)
            revision = f"sha256:{weights_digest(held.model)}"
            self._model_record = ModelRecord(name=self.source, revision=revision, local=True, folder="")
        is_cross_encoder = held is not None and held.cross_encoder is not None
        self._generates = not is_cross_encoder and self._pretrained.model.can_generate()
        self._by_task: dict[bool, CheckpointKind] = {}

    def unload(self) -> None:
        del self._pretrained, self._by_task

    def _as_its_kind(self, is_nli: bool) -> CheckpointKind:
        self.load_once()
        if is_nli not in self._by_task:
            kind = cast(type[CheckpointKind], backend_named("prompted" if self._generates else "classifier"))
            backend = kind(self.name, self.source, self.entry_options, self.options, self.held)
            backend.prompt_examples = self.prompt_examples
            backend.origin = ScoringRecord(encoder=self._model_record)
            backend.was_named_by_nlilab = bool(self._history.lineage) and "labels" not in self.options
            backend.scorer = backend.make_scorer(self._pretrained, is_nli)
            self._by_task[is_nli] = backend
        return self._by_task[is_nli]

    def can_be_trained(self) -> bool:
        if self.held is not None:
            return False
        self.load_once()
        return not self._generates and not self._pretrained.prefix and self._pretrained.tokenizer.is_fast

    def local_scorer(self) -> "Scorer":
        return self._as_its_kind(is_nli=True).scorer

    def predict_set(self, query: Query) -> "Predictions":
        predictions = self._as_its_kind(query.is_nli).predict_set(query)
        return self._history.marked(predictions, query.examples)


def _is_plainly_a_classifier(model: ModelRecord) -> bool:
    """By its config alone. An adapter can change a model's head."""
    if "base" in model:
        return False
    config = folders.encoder_folder(Path(model["folder"])) / "config.json"
    return is_classifier(folders.read_json(config))


BACKEND = CheckpointBackend
