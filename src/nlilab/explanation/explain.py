"""Where in this model does an edit take effect?"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd
import torch

from nlilab.data.tables.given_table import Data, name_of
from nlilab.errors import InputError
from nlilab.evaluation.entries import prompt_options
from nlilab.explanation import patch_experiments, probing
from nlilab.explanation.direction_search import Found, learn_directions
from nlilab.explanation.given_model import Given, device_for, open_subject, unpacked
from nlilab.explanation.given_pairs import chosen_pairs, open_pairs, pairs_name
from nlilab.explanation.mediation.aligned_set import AlignedSet, TooFewPremises, align_set
from nlilab.explanation.mediation.sites import NO_TOP_LAYERS
from nlilab.explanation.mediation.sweep import Swept, sweep_pairs
from nlilab.explanation.mediation.traces import encode_pairs, has_top_layers, identical_inputs, plain_runs, predictions
from nlilab.measurements import Measurements, plain_table
from nlilab.models.encoding import Encoded
from nlilab.models.output_names import OutputNames
from nlilab.models.subjects import Subject
from nlilab.outputs import Layers, PairTexts, Trace
from nlilab.pairs.controls import controls_for
from nlilab.pairs.files import pairs_table
from nlilab.records import Example, PairRunRecord, PairsRecord
from nlilab.reporting.page import About
from nlilab.result import Result, choose_results, compute_results
from nlilab.runtime.devices import true_fp32
from nlilab.storage import MODEL_PACKAGES, stamped
from nlilab.wiring.config import load_config
from nlilab.wiring.schema import Config, NeuronStudy

QUICK = (
    "negation_switches",
    "pair_examples",
    "mediation_positions",
    "neuron_screen",
    "mediation_directions",
    "direction_tokens",
)
_OF_THE_COSTLY = {"verified", "summed", "random_groups", "largest_probe", "min_accuracy"}
"""Settings that the quick results would ignore."""


class _Study:
    """One model on one pair set. Each property named for a need runs its experiment when it is first asked for."""

    TOP_LAYERS = ("traces", "scored_traces", "activations", "effects")
    WHOLE_MODEL = ("screens", "token_patches", "singles", "groups", "probes", "patched_pairs", *Found._fields)

    def __init__(
        self,
        subject: Subject,
        rows: list[Example],
        control: tuple[list[Example], PairsRecord],
        record: PairRunRecord,
        logits: pd.DataFrame,
        settings: NeuronStudy,
    ) -> None:
        self._subject, self._rows, self._control, self._logits = subject, rows, control, logits
        self._record, self._settings = record, settings
        self._sizes = settings.whole_model.verified, settings.whole_model.summed
        self.patched_pairs = PairTexts(dict(record["pairs"]), pairs_table(rows))
        self.needs: set[str] = set()
        """All that will be asked for. The sweep makes the plain runs too, and only some results need the heads."""

    @cached_property
    def _encoded(self) -> list[Encoded]:
        return encode_pairs(self._rows, self._subject.pretrained)

    @cached_property
    def _swept(self) -> Swept:
        return sweep_pairs(self._encoded, self._subject.pretrained, self._settings.layers)

    @cached_property
    def _plain(self) -> tuple[PairRunRecord, pd.DataFrame, dict[str, Any]]:
        if self.needs & {"effects", "activations"}:
            plain = (
                self._swept.plain if "effects" in self.needs else plain_runs(self._encoded, self._subject.pretrained)
            )
            identical = identical_inputs(self._encoded)
        else:
            plain, identical = predictions(self._rows, self._subject)
        return {**self._record, "identical_inputs": identical}, *plain_table([row["id"] for row in self._rows], plain)

    @property
    def traces(self) -> Trace:
        return Trace(self._plain[0], self._logits, self._plain[1], self.patched_pairs.pairs)

    scored_traces = traces

    @property
    def activations(self) -> Layers:
        return Layers(self._plain[0], self._logits, self._plain[2])

    @property
    def effects(self) -> Layers:
        return Layers(self._plain[0], self._logits, self._swept.effects)

    @cached_property
    def aligned(self) -> AlignedSet:
        return align_set(self._subject, self._rows, self._record, self._settings.whole_model.max_pairs)

    @cached_property
    def screens(self) -> Measurements:
        return patch_experiments.screen_neurons(self.aligned)

    @cached_property
    def token_patches(self) -> Measurements:
        return patch_experiments.patch_tokens(self.aligned, kinds_only="singles" not in self.needs)

    @cached_property
    def _neurons(self) -> tuple[Measurements, Measurements]:
        draws = self._settings.whole_model.random_groups
        return patch_experiments.patch_neurons(self.aligned, self.screens.arrays, *self._sizes, draws)

    @property
    def singles(self) -> Measurements:
        return self._neurons[0]

    @property
    def groups(self) -> Measurements:
        return self._neurons[1]

    @cached_property
    def probes(self) -> Measurements:
        features, largest = probing.read_features(self.aligned), self._settings.whole_model.largest_probe
        return probing.probe_neurons(self.aligned, features, self.screens.arrays, *self._sizes, largest)

    @cached_property
    def _found(self) -> Found:
        own = self._settings.whole_model
        return learn_directions(self.aligned, self.screens.arrays, self._control, own.steps, own.seeds, own.checked)

    def output(self, need: str) -> Any:
        return getattr(self._found if need in Found._fields else self, need)

    def obstacles(self) -> dict[str, tuple[Sequence[str], str]]:
        """By the name of what can't be made: the needs that it would meet, and why not."""
        found: dict[str, tuple[Sequence[str], str]] = {}
        if self.needs & {"effects", "activations"} and not has_top_layers(self._subject):
            found["the top layers"] = ("effects", "activations"), NO_TOP_LAYERS
        try:
            if self.needs & set(self.WHOLE_MODEL):
                self.aligned  # noqa: B018
        except TooFewPremises as error:
            found["whole_model"] = self.WHOLE_MODEL, str(error)
        return found


def config_for(label: str | None, prompt: Any, sites: Any, **sizes: Any) -> Config:
    """The laptop preset, for one model that is called "model"."""
    own = {"label": label, "prompt": prompt_options(prompt), "sites": sites}
    return load_config({"preset": "laptop", "neuron_study": {**sizes, "models": ["model"], "options": {"model": own}}})


@torch.inference_mode(False)  # the screen takes gradients, whatever the caller's mode
def explain(
    model: Any,
    pairs: Data = None,
    *,
    control: Data = None,
    tokenizer: Any = None,
    label: str | None = None,
    labels: OutputNames = None,
    prompt: Mapping[str, Any] | str | None = None,
    sites: Mapping[str, str] | Sequence[Mapping[str, str]] | None = None,
    name: str | None = None,
    revision: str | None = None,
    phenomenon: str | None = None,
    only: str | Sequence[str] | None = None,
    max_pairs: int | None = None,
    whole_model: Mapping[str, Any] | None = None,
    device: str = "auto",
    columns: Mapping[str, str] | None = None,
    pair_labels: Mapping[Any, str | None] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    quoted: bool | None = None,
) -> Result:
    """Measure how an edit changes a model's predictions, and which of its parts carry that change.

    Args:
        model: A hub id, a folder, or a loaded classifier or language model, which is copied and left as it was.
        pairs: A table in any form that `audit` takes. It has a premise and a hypothesis, with an edited_premise, an
            edited_hypothesis or both; or a text and an edited_text. By default, nlilab's 200 negated pairs.
        control: Another such table, whose edits change the label without the phenomenon. See docs/directions.md.
        tokenizer: Of a loaded model.
        label: The label whose probability is traced. By default, entailment.
        labels: The model's outputs in order, or a map from its own names, if those are such as LABEL_0.
        prompt: For a language model: a `template`, `words`, `examples` and `chat`, as for `evaluate`.
        sites: For a model of a family that nlilab doesn't know: its `blocks`, `heads` and `feed_forward` layers.
        name: What the results call the model.
        revision: Of a model on the hub.
        phenomenon: What the results call the edit, such as "hedging".
        only: The results to make, or "whole_model", or "all". By default, the quick ones.
        max_pairs: How many pairs to study. By default 1,000, and 200 of those in the whole model, which is slower.
        whole_model: Settings as under the config's neuron_study.whole_model. By default, the laptop preset's.
        device: "cpu", "mps", "cuda" or one GPU such as "cuda:1". By default, an accelerator if there is one.
        columns, pair_labels, sheet, encoding, quoted: How to read the pairs, as for `audit`.
    """
    only = only or ("all" if _OF_THE_COSTLY & set(whole_model or ()) else QUICK)
    given = Given(*unpacked(model, tokenizer), labels, name, revision)
    chosen, runs_on = choose_results([*_Study.TOP_LAYERS, *_Study.WHOLE_MODEL], only), device_for(given.model, device)
    if max_pairs is not None and max_pairs < 1:
        raise InputError(f"max_pairs must be 1 or more, not {max_pairs}")
    cap = {} if max_pairs is None else {"max_pairs": max_pairs}
    config = config_for(label, prompt, sites, **cap, whole_model={**cap, **(whole_model or {})})
    settings = config.neuron_study

    options = {"columns": columns, "labels": pair_labels, "sheet": sheet, "encoding": encoding, "quoted": quoted}
    set_name = pairs_name(pairs)
    phenomenon = phenomenon or ("negation" if pairs is None else "the edit")
    opened = [open_pairs(pairs, set_name, options)]
    rows, of_pairs = chosen_pairs(set_name, opened[0], phenomenon, settings.max_pairs)
    controls = controls_for(rows)
    if control is not None:
        opened.append(open_pairs(control, called := name_of(control, "control"), options))
        controls = chosen_pairs(called, opened[1], "the control", None)

    with true_fp32(runs_on):
        subject, record, logits = open_subject(given, settings.options_of("model"), runs_on, rows, of_pairs)
        name = subject.name
        study, not_made = _Study(subject, rows, controls, stamped(record, MODEL_PACKAGES), logits, settings), {}
        study.needs = {need for analysis in chosen.values() for need in analysis.needs}
        for what, (needs, why) in study.obstacles().items():
            not_made[what], study.needs = why, study.needs - set(needs)
            if not (chosen := {module: one for module, one in chosen.items() if not set(one.needs) & set(needs)}):
                raise InputError(why)
        answers = compute_results(chosen, study.output, settings, {"models": [name], "pairs": [set_name]})
    return Result(About(f"The effect of {phenomenon} on {name}", not_made=not_made), answers, *opened)
