"""Release 0.2 stored a direction without its model's fingerprint. Find that model again, from the record of its run.

The functions import what they need, since planning a workflow must not import torch.
"""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nlilab.errors import InputError
from nlilab.records import ModelRecord, RunRecord

if TYPE_CHECKING:
    from transformers import PreTrainedModel


def _revisions(record: ModelRecord) -> list[str]:
    if base := record.get("base"):
        return [record["revision"], base["revision"]]
    return [record["revision"]]


@dataclass(frozen=True)
class RecordedModel:
    """A record holds a hub's commit, or a checksum of files or of weights. Only that very model matches it."""

    run: RunRecord
    results: Path

    @property
    def _was_trained_here(self) -> bool:
        return "end_weights" in self.run

    def _has_digest(self, model: "PreTrainedModel") -> bool:
        from nlilab.models.digests import weights_digest

        if self._was_trained_here:
            return weights_digest(model.base_model) == self.run["end_weights"]
        return f"sha256:{weights_digest(model)}" == self.run["encoder"]["revision"]

    def _saved_by_the_workflow(self) -> "PreTrainedModel | None":
        from nlilab.models.loading import load_for_patching
        from nlilab.storage import read_record

        for path in sorted(self.results.glob("models/**/run.json")):
            saved = read_record(path)
            same_start = _revisions(saved["encoder"]) == _revisions(self.run["encoder"])
            if same_start and saved.get("end_weights") == self.run.get("end_weights"):
                return load_for_patching(path.parent).model
        return None

    def _copy_of_given(self, given: "PreTrainedModel", origin: str) -> "PreTrainedModel | None":
        """If the record has a digest of weights, and it is that of the given model's."""
        from nlilab.models.adapters import merge

        encoder = self.run["encoder"]
        was_given_as_an_object = encoder["local"] and "checksums" not in encoder
        if not (self._was_trained_here or was_given_as_an_object):
            return None
        copy = deepcopy(given)
        if hasattr(copy, "merge_and_unload"):
            copy = merge(copy, origin)
        copy = copy.cpu().float()
        return copy if self._has_digest(copy) else None

    def _places(self, origin: str) -> list[str]:
        """The hub ids or folders that may still hold it."""
        encoder = self.run["encoder"]
        if not encoder["local"]:
            return [encoder["name"]]
        recorded = filter(None, [encoder["name"], encoder.get("folder")])
        folders = [name for name in recorded if Path(name).expanduser().is_dir()]
        return list(dict.fromkeys(filter(None, [*folders, origin])))

    def _loaded_again(self, place: str) -> "PreTrainedModel | None":
        from nlilab.models.loading import load_for_patching
        from nlilab.models.snapshots import checksums, folder_of, resolve

        encoder = self.run["encoder"]
        has_a_commit = not (self._was_trained_here or encoder["local"])
        try:
            record = resolve(place, encoder["revision"] if has_a_commit else None)
            source = folder_of(record)
            model = load_for_patching(source).model
        except InputError:
            return None
        same_files = isinstance(source, Path) and checksums(source) == encoder.get("checksums")
        same_source = same_files or _revisions(record) == _revisions(encoder)
        if (same_source and not self._was_trained_here) or self._has_digest(model):
            return model
        return None

    def find(self, given: "PreTrainedModel", origin: str) -> "PreTrainedModel":
        """The recorded model. `given` is the one that is to be checked, and `origin` where it was loaded from."""
        if (saved := self._saved_by_the_workflow()) is not None:
            return saved
        if (copy := self._copy_of_given(given, origin)) is not None:
            return copy
        for place in self._places(origin):
            if (loaded := self._loaded_again(place)) is not None:
                return loaded
        raise InputError(
            f"this direction was learned on {self.run['model']}, and the given model's weights are not shown to be "
            "the same. An earlier version of nlilab stored it with only a checksum. Give the model just as it was "
            "then, or run `nlilab explain` on this one to learn its own directions"
        )


def recorded_model(results: Path, name: str) -> RecordedModel | None:
    """The model of that name, if the record of the directions in that folder has it."""
    from nlilab.storage import read_record

    path = results / "tables/mediation_directions.json"
    if not path.is_file():
        return None
    for record in read_record(path)["made_from"]:
        if record["model"]["model"] == name:
            return RecordedModel(record["model"], results)
    return None
