"""Recognise the model of a direction that was stored without a fingerprint, from the record of its run."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nlilab.errors import InputError
from nlilab.explanation.mediation.fingerprints import Fingerprint, fingerprint
from nlilab.models.adapters import merge
from nlilab.models.digests import weights_digest
from nlilab.models.loading import load_for_patching
from nlilab.models.snapshots import checksums, folder_of, resolve
from nlilab.records import ModelRecord, RunRecord
from nlilab.storage import read_record


def _revisions(record: ModelRecord) -> list[str]:
    base = record.get("base")
    return [record["revision"], *([base["revision"]] if base else [])]


@dataclass(frozen=True)
class RecordedModel:
    """A record holds a hub's commit, or a checksum of files or of weights. So it must find that very model again."""

    run: RunRecord
    results: Path

    def _has_digest(self, model: Any) -> bool:
        if "end_weights" in self.run:
            return weights_digest(model.base_model) == self.run["end_weights"]
        return f"sha256:{weights_digest(model)}" == self.run["encoder"]["revision"]

    def _saved_by_the_workflow(self) -> Iterator[Path]:
        for path in sorted(self.results.glob("models/**/run.json")):
            saved = read_record(path)
            same_start = _revisions(saved["encoder"]) == _revisions(self.run["encoder"])
            if same_start and saved.get("end_weights") == self.run.get("end_weights"):
                yield path.parent

    def _loaded_again(self, name: str) -> Any:
        """The recorded model, if that hub id or folder still holds it."""
        encoder = self.run["encoder"]
        is_ready = "end_weights" not in self.run
        try:
            record = resolve(name, encoder["revision"] if is_ready and not encoder["local"] else None)
            source = folder_of(record)
            model = load_for_patching(source).model
        except InputError:
            return None
        same_files = isinstance(source, Path) and checksums(source) == encoder.get("checksums")
        is_same = is_ready and (same_files or _revisions(record) == _revisions(encoder))
        return model if is_same or self._has_digest(model) else None

    def fingerprint(self, given: Any, origin: str) -> Fingerprint:
        """Of the recorded model. `given` is the one that is to be checked, and `origin` where it was loaded from."""
        for folder in self._saved_by_the_workflow():
            return fingerprint(load_for_patching(folder).model)
        encoder = self.run["encoder"]
        if "end_weights" in self.run or (encoder["local"] and "checksums" not in encoder):
            copy = deepcopy(given)
            plain = (merge(copy, origin) if hasattr(copy, "merge_and_unload") else copy).cpu().float()
            if self._has_digest(plain):
                return fingerprint(plain)
        names = [encoder["name"]]
        if encoder["local"]:
            recorded = filter(None, [encoder["name"], encoder.get("folder")])
            names = [*(name for name in recorded if Path(name).expanduser().is_dir()), origin]
        for name in dict.fromkeys(filter(None, names)):
            if (model := self._loaded_again(name)) is not None:
                return fingerprint(model)
        raise InputError(
            f"this direction was learned on {self.run['model']}, and the given model's weights are not shown to be "
            "the same. An earlier version of nlilab stored it with only a checksum. Give the model just as it was "
            "then, or run `nlilab explain` on this one to learn its own directions"
        )


def recorded_model(results: Path, name: str) -> RecordedModel | None:
    """The model of that name, if the record of the directions in that folder has it."""
    path = results / "tables/mediation_directions.json"
    if not path.is_file():
        return None
    for record in read_record(path)["made_from"]:
        if record["model"]["model"] == name:
            return RecordedModel(record["model"], results)
    return None
