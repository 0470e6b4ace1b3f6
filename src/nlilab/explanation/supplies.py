"""Where each of the `needs` of an explanation's results comes from, for the command and for the workflow."""

from collections.abc import Mapping
from typing import NamedTuple

from nlilab.explanation import artifacts
from nlilab.pipeline.declarations import Artifact


class Part(NamedTuple):
    """A part of an artifact: an attribute of its value in memory, or one of its files."""

    artifact: Artifact
    attribute: str
    file: str


class Supply(NamedTuple):
    kind: str
    """The class in `outputs` that a result is given."""
    parts: Mapping[str, Part]
    """By the name of that class's argument."""


def _parts(artifact: Artifact, *attributes: str) -> list[Part]:
    """The `attributes` are in the order of its files."""
    return [Part(artifact, attribute, file) for attribute, file in zip(attributes, artifact.files, strict=True)]


def _measured(artifact: Artifact) -> Supply:
    parts = _parts(artifact, "rows", "arrays", "record")
    return Supply("Measurements", {part.attribute: part for part in parts})


(_LOGITS,) = _parts(artifacts.MODEL, "logits")
_PAIRS, _PAIRS_RECORD = _parts(artifacts.PAIRS, "table", "record")
_PROBABILITIES, _ACTIVATIONS, _TRACE_RECORD = _parts(artifacts.TRACES, "probabilities", "activations", "record")
_EFFECTS, _EFFECTS_RECORD = _parts(artifacts.EFFECTS, "arrays", "record")
_TRACE = Supply("Trace", {"record": _TRACE_RECORD, "probabilities": _PROBABILITIES, "logits": _LOGITS, "pairs": _PAIRS})

OF_PREDICTIONS = {"traces": _TRACE, "scored_traces": _TRACE}
OF_THE_TOP_LAYERS = {
    "activations": Supply("Layers", {"record": _TRACE_RECORD, "arrays": _ACTIVATIONS, "logits": _LOGITS}),
    "effects": Supply("Layers", {"record": _EFFECTS_RECORD, "arrays": _EFFECTS, "logits": _LOGITS}),
}
OF_THE_WHOLE_MODEL = {
    "screens": _measured(artifacts.SCREEN),
    "token_patches": _measured(artifacts.TOKEN_PATCHES),
    "singles": _measured(artifacts.SINGLES),
    "groups": _measured(artifacts.GROUPS),
    "probes": _measured(artifacts.PROBES),
    "directions": _measured(artifacts.DIRECTIONS),
    "controls": _measured(artifacts.CONTROLS),
    "subspaces": _measured(artifacts.SUBSPACES),
    "lit_tokens": _measured(artifacts.LIT_TOKENS),
    "patched_pairs": Supply("PairTexts", {"record": _PAIRS_RECORD, "pairs": _PAIRS}),
}
SUPPLIES = OF_PREDICTIONS | OF_THE_TOP_LAYERS | OF_THE_WHOLE_MODEL
