"""Read the receipts of release 0.1 (format 1) and of releases 0.2 and 0.3 (format 2) as present ones.

When a step changes its name, its settings or its inputs, or a file that is loaded by name moves, add to a table here.
"""

import ast
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypedDict

from nlilab.reruns.code import Code
from nlilab.reruns.job_requests import Json, Settings, without_private_values
from nlilab.reruns.releases import Stored, released
from nlilab.reruns.summaries import digest

InputChecksums = list[str | None]


@dataclass(frozen=True)
class Successor:
    """What has become of one step of format 2."""

    step: str
    """Its present name."""
    settings: Callable[[Settings], Settings] = dict
    """From the stored settings to those that its rule now has. A path in them may already be a digest."""
    inputs: Callable[[InputChecksums], InputChecksums] = list
    """From the stored checksums to those of the present inputs, in order. None matches any file."""
    loads: tuple[str, ...] = ()
    """The files or folders that it now loads by name. Its receipt can't list them, and an edit to one must count."""


def _without_the_declaration(settings: Settings) -> Settings:
    """The job was handed its test set's declaration, and now loads it."""
    return {key: settings[key] for key in ("files", "synthetic")}


def _as_a_scoring(backend: str, settings: Settings) -> Settings:
    """Each kind of model had a step of its own."""
    role = None
    if "about" in settings:  # saved predictions
        about = settings["about"]
        identity = {"name": about["name"], "reading": settings["reading"]}
        role = {"name": about["dataset"], "is_only_set": about["alone"]}
    else:
        identity = {key: value for key, value in settings["entry"].items() if (key, value) != ("precision", "fp32")}
    model = {"backend": backend, "identity": identity}
    return {"model": model, "plan": {"role": role}, "max_examples": settings["max_examples"]}


def _scored_by(backend: str, *delegates: str) -> Successor:
    loads = tuple(f"nlilab/models/backends/{name}.py" for name in (backend, *delegates))
    return Successor("score_model", partial(_as_a_scoring, backend), loads=loads)


SUCCESSORS = {
    "evaluate_model": _scored_by("checkpoint", "classifier", "prompted"),
    "evaluate_trained": _scored_by("trained"),
    "evaluate_function": _scored_by("function"),
    "evaluate_saved": _scored_by("saved"),
    "read_test_set": Successor("read_test_set", _without_the_declaration, loads=("nlilab/data/sets/builtin/",)),
}
"""By the name in format 2. A step that is not listed is as it was."""

MOVED = {
    # After 0.1.
    "nlilab/encoders/bert.py": "nlilab/models/families/bert.py",
    "nlilab/encoders/roberta.py": "nlilab/models/families/roberta.py",
    "nlilab/encoders/xlnet.py": "nlilab/models/families/xlnet.py",
}
"""The files that are loaded by name, and have moved. Import statements lead to any other file, wherever it is."""

_UNRECORDED_SETTINGS = {"split_column"}
"""Up to 0.3 these had no part in a receipt. A recheck tells whether the stored examples agree with them."""
_LISTED_WHOLE_FOLDERS = ("fetch_encoder", "fetch_embedder", "embed_sentences")
"""In 0.1, every file in a local model's folder was an input of these steps, notes included."""


class Former(TypedDict):
    """As the receipt was stored. `faults` judges it by this step and method number."""

    format: int
    step: str
    method: int


@cache
def _released_in_format_1() -> dict[str, str]:
    return json.loads(Path(__file__).with_name("format1.json").read_bytes())


def _from_format_1(stored: Stored) -> Stored:
    """It had a script for each step, no method number, and no list of the edited files."""
    ran_with = stored.get("ran_with", {})
    edited = []
    for name, stored_digest in stored["code"].items():
        # An edit that was accepted was declared harmless.
        if _released_in_format_1().get(name, "") not in (stored_digest, ran_with.get(name)):
            edited.append(name)
    rest = {key: value for key, value in stored.items() if key != "script"}
    return rest | {"step": stored["script"].removesuffix(".py"), "method": 1, "edited": edited}


def _with_optimizer(settings: Settings) -> Settings:
    """Release 0.1 had only AdamW, and no setting for it."""
    run = settings.get("run")
    if not isinstance(run, dict) or "settings" not in run:
        return settings
    return settings | {"run": run | {"settings": {"optimizer": "adamw", **run["settings"]}}}


def with_conventions(settings: Json) -> Json:
    """Earlier releases had only the standard ones. A training and its encoding both have a length rule."""
    if not isinstance(settings, dict):
        return settings
    implied = {"conventions": "standard"} if "length_rule" in settings else {}
    return implied | {key: with_conventions(value) for key, value in settings.items()}


def _now_loaded(stored: Stored, successor: Successor) -> dict[str, None]:
    """The job never ran these files under their present names, so they have no digest."""
    moved = [MOVED[name] for name in stored["code"] if name in MOVED]
    named = [name for name in successor.loads if name.endswith(".py")]
    in_folders = [name for name in released() if name.startswith(successor.loads)]
    return dict.fromkeys([*moved, *named, *in_folders])


def upgraded(stored: Stored) -> Json:
    """In format 3, in which the method numbers began again at 1."""
    if stored["format"] == 1:
        stored = _from_format_1(stored)
    successor = SUCCESSORS.get(stored["step"], Successor(stored["step"]))
    return {
        **stored,
        "format": 3,
        "step": successor.step,
        "method": 1,
        # Up to 0.2, the settings held the paths themselves.
        "settings": without_private_values(successor.settings(_with_optimizer(stored["settings"]))),
        "inputs": successor.inputs(stored["inputs"]),
        "code": {**_now_loaded(stored, successor), **stored["code"]},
        "former": Former(format=stored["format"], step=stored["step"], method=stored["method"]),
    }


def _with_unrecorded(stored: Json, present: Json) -> Json:
    if not (isinstance(stored, dict) and isinstance(present, dict)):
        return stored
    unrecorded = {key: present[key] for key in present.keys() & _UNRECORDED_SETTINGS}
    return unrecorded | {key: _with_unrecorded(value, present.get(key)) for key, value in stored.items()}


def settings_to_compare(receipt: Stored, present: Settings) -> Settings:
    """The receipt's, with the `present` value for each that it could not have recorded."""
    return _with_unrecorded(receipt["settings"], present) if "former" in receipt else receipt["settings"]


def inputs_to_compare(receipt: Stored, present: InputChecksums) -> InputChecksums:
    """The receipt's, without the files that are no longer inputs."""
    former = receipt.get("former")
    lists_notes = former and former["format"] == 1 and former["step"] in _LISTED_WHOLE_FOLDERS
    if lists_notes and present and set(present) <= set(receipt["inputs"]):
        return present
    return receipt["inputs"]


@cache
def _digest_with_annotations(source: bytes) -> str:
    return digest(ast.parse(source))


def has_same_code(receipt: Stored, name: str, code: Code) -> bool:
    """Up to 0.3, annotations counted in a digest. So a user's own file can be unchanged, and have another one now."""
    if "former" not in receipt or name not in code.sources:
        return False
    return receipt["code"].get(name) == _digest_with_annotations(code.sources[name])
