"""A model of transformers: a hub id, a folder, or one that is already loaded.

Only its files tell whether it is a classifier or a language model. So once it is loaded, it is handed to the back end
`classifier` or `prompted`.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.models import folders
from nlilab.models.backend import BulkBackend, Options, Query
from nlilab.models.backend_choice import backend_named
from nlilab.models.held_models import held_model, is_bare_model
from nlilab.models.saved_configs import is_classifier
from nlilab.models.torch_backend import CheckpointKind, TorchBackend, check_device, on_any_device
from nlilab.records import ModelRecord, ScoringRecord

if TYPE_CHECKING:
    import torch

    from nlilab.models.answers.tables import Predictions
    from nlilab.models.loading import Pretrained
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
    takes_prompt = True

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
                self.takes_prompt = False
        elif device != "auto":
            from nlilab.models.placement import input_device

            place = input_device(held.model)
            if not str(place).startswith(device):
                raise InputError(f"{self.name} is on {place}, and a loaded model is scored where it is. Move it first")

    def contents(self) -> object:
        """A folder's checksums or the hub's commit, and those of an adapter's base."""
        assert self.fetched
        models = [self.fetched, self.fetched.get("base")]
        return [(model["revision"], model.get("checksums")) for model in models if model]

    def load(self) -> None:
        from nlilab.models.digests import weights_digest
        from nlilab.models.history import History, history_of
        from nlilab.models.loading import load_for_scoring, with_tokenizer
        from nlilab.models.placement import keeps_its_own_form
        from nlilab.models.snapshots import folder_of
        from nlilab.models.stored_training import as_classifier

        self._pretrained: Pretrained | None = None
        self._waits_for_device = False
        self._by_task: dict[tuple[bool, str | None], CheckpointKind] = {}
        held = held_model(self.held)
        if held is not None:
            self._history = History()
            self._pretrained = with_tokenizer(self.name, held.model, deepcopy(held.tokenizer), offsets=False)
            revision = f"sha256:{weights_digest(held.model)}"
            self._model_record = ModelRecord(name=self.source, revision=revision, local=True, folder="")
            return
        assert self.fetched
        self._model_record = self.fetched
        self._files = folder_of(self.fetched)
        self._history = history_of(self.name, self._files)
        if isinstance(self._files, Path) and folders.is_stored_training(self._files):  # which `train` can start from
            self._pretrained = as_classifier(self._files)
        elif keeps_its_own_form(self._files if isinstance(self._files, Path) else self._files.base):
            self._waits_for_device = True
        else:
            self._pretrained = load_for_scoring(self._files)

    def unload(self) -> None:
        del self._pretrained, self._by_task

    def _loaded(self, device: "torch.device | None" = None) -> "Pretrained":
        """A large model is loaded only now, straight onto the `device`. With none, it is mapped from its files."""
        from nlilab.models.loading import load_for_scoring
        from nlilab.models.placement import loading_options

        self.load_once()
        if self._pretrained is None:
            dtype = "float32" if self.options.get("precision") == "fp32" else "auto"
            self._pretrained = load_for_scoring(self._files, dtype=dtype, **(loading_options(device) if device else {}))
        return self._pretrained

    def _generates(self) -> bool:
        held = held_model(self.held)
        is_cross_encoder = held is not None and held.cross_encoder is not None
        return not is_cross_encoder and self._loaded().model.can_generate()

    def _caveats_on_its_code(self) -> list[str]:
        from nlilab.models.loading import own_classes

        model = self._loaded().model
        classes = own_classes(model.config.to_dict())
        if self.held is not None or not classes:
            return []
        wording = (
            f"{self.name} comes with a class of its own, {classes[0]}, which nlilab never runs. "
            f"It was scored as transformers' {type(model).__name__}, which may compute something else."
        )
        return [Kind.OWN_CODE.says(wording)]

    def _as_its_kind(self, is_nli: bool, wording: str | None = None) -> CheckpointKind:
        pretrained = self._loaded()
        if (is_nli, wording) not in self._by_task:
            kind = cast(type[CheckpointKind], backend_named("prompted" if self._generates() else "classifier"))
            backend = kind(self.name, self.source, self.entry_options, self.options, self.held)
            backend.prompt_examples = self.prompt_examples
            backend.wording = wording
            backend.origin = ScoringRecord(encoder=self._model_record, caveats=self._caveats_on_its_code())
            backend.was_named_by_nlilab = bool(self._history.lineage) and "labels" not in self.options
            backend.was_loaded_onto_devices = self._waits_for_device
            backend.scorer = backend.make_scorer(pretrained, is_nli)
            self._by_task[is_nli, wording] = backend
        return self._by_task[is_nli, wording]

    def can_be_trained(self) -> bool:
        self.load_once()
        if self.held is not None or self._waits_for_device:
            return False
        pretrained = self._loaded()
        return not self._generates() and not pretrained.prefix and pretrained.tokenizer.is_fast

    def local_scorer(self, device: "torch.device") -> "Scorer":
        self._loaded(device)
        return self._as_its_kind(is_nli=True).local_scorer(device)

    def predict_set(self, query: Query) -> "Predictions":
        self.load_once()
        if not self._waits_for_device:
            return self._predict(query)
        with (query.on_device or on_any_device)() as (device, resume):
            self._loaded(device)
            return self._predict(replace(query, on_device=lambda: nullcontext((device, resume))))

    def _predict(self, query: Query) -> "Predictions":
        predictions = self._as_its_kind(query.is_nli, query.wording).predict_set(query)
        return self._history.marked(predictions, query.examples)


def _is_plainly_a_classifier(model: ModelRecord) -> bool:
    """By its config alone. An adapter can change a model's head."""
    if "base" in model:
        return False
    config = folders.encoder_folder(Path(model["folder"])) / "config.json"
    return is_classifier(folders.read_json(config))


BACKEND = CheckpointBackend
