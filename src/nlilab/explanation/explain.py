"""Where in this model does an edit take effect?"""

from collections.abc import Collection, Mapping

import torch

from nlilab import outputs
from nlilab.declaration import Analysis
from nlilab.errors import InputError
from nlilab.explanation import artifacts, supplies
from nlilab.explanation.given_model import device_for, take_in_model
from nlilab.explanation.given_pairs import given_control, given_pairs
from nlilab.explanation.in_process import WILDCARDS, runner_for
from nlilab.explanation.mediation.aligned_set import TooFewPremises
from nlilab.explanation.mediation.traces import why_no_top_layers
from nlilab.explanation.options import ExplainSpec
from nlilab.options.specs import files_among, verb
from nlilab.pipeline.declarations import Artifact
from nlilab.pipeline.runner import Runner
from nlilab.reporting.page import About
from nlilab.result import Result, check_folder, choose_results, compute_results, needs_of
from nlilab.storage import MODEL_PACKAGES, stamped


@verb(ExplainSpec)
@torch.inference_mode(False)  # the screen takes gradients, whatever the caller's mode
def explain(spec: ExplainSpec) -> Result:
    asked_for = spec.only
    spec = spec.completed()
    chosen = choose_results(supplies.SUPPLIES, asked_for, default=spec.only)
    device = device_for(spec.model, spec.device)
    check_folder(spec.out, "a report", files_among([spec.pairs, spec.control]))

    phenomenon = spec.phenomenon or ("negation" if spec.pairs is None else "the edit")
    pairs, table = given_pairs(spec, phenomenon, spec.max_pairs)
    tables = [table]
    not_made = {}
    with runner_for(spec, device) as runner:
        runner.give(artifacts.PAIRS, pairs, **WILDCARDS)
        if spec.control is not None:
            control, control_table = given_control(spec)
            runner.give(artifacts.CONTROL_PAIRS, control, **WILDCARDS)
            tables.append(control_table)
        subject = take_in_model(runner, spec, pairs, device).subject

        if _need_any(chosen, supplies.OF_THE_TOP_LAYERS) and (reason := why_no_top_layers(subject)):
            not_made["the top layers"] = reason
            chosen = _without(chosen, supplies.OF_THE_TOP_LAYERS, reason)
        try:
            supplied = _supply(runner, spec, needs_of(chosen))
        except TooFewPremises as error:
            not_made["whole_model"] = str(error)
            chosen = _without(chosen, supplies.OF_THE_WHOLE_MODEL, str(error))
            supplied = _supply(runner, spec, needs_of(chosen))

    answers = compute_results(chosen, supplied, spec, {"models": [subject.name], "pairs": [pairs.record["name"]]})
    about = About(f"The effect of {phenomenon} on {subject.name}", not_made=not_made)
    return Result(about, answers, *tables).saved_to(spec.out)


def _need_any(results: Mapping[str, Analysis], needs: Collection[str]) -> bool:
    return not needs_of(results).isdisjoint(needs)


def _without(results: Mapping[str, Analysis], unmet_needs: Collection[str], reason: str) -> dict[str, Analysis]:
    """The results that can still be made. If there are none, the `reason` is an error."""
    left = {name: analysis for name, analysis in results.items() if set(analysis.needs).isdisjoint(unmet_needs)}
    if not left:
        raise InputError(reason)
    return left


def _quicker_artifacts(needs: set[str]) -> dict[Artifact, Artifact]:
    """Those that cost less than the workflow's, and hold all that these needs are used for."""
    quicker: dict[Artifact, Artifact] = {}
    if needs.isdisjoint(supplies.OF_THE_TOP_LAYERS):
        quicker[artifacts.TRACES] = artifacts.PREDICTIONS
    if "singles" not in needs:  # the results on heads are those that compare them with single neurons
        quicker[artifacts.TOKEN_PATCHES] = artifacts.TOKEN_KIND_PATCHES
    return quicker


def _supply(runner: Runner, spec: ExplainSpec, needs: set[str]) -> dict[str, object]:
    """Run the steps that those needs take. Returns what a result is given for each."""
    if "effects" in needs:  # before the trace, to which the sweep hands its plain runs
        runner.get(artifacts.EFFECTS, {"layers": spec.layers}, **WILDCARDS)
    quicker = _quicker_artifacts(needs)
    supplied = {}
    for need, supply in supplies.SUPPLIES.items():
        if need not in needs:
            continue
        arguments = {}
        for argument, part in supply.parts.items():
            artifact = quicker.get(part.artifact, part.artifact)
            value = runner.get(artifact, settings=None, **WILDCARDS)
            arguments[argument] = getattr(value, part.attribute)
        arguments["record"] = stamped(arguments["record"], MODEL_PACKAGES)
        supplied[need] = getattr(outputs, supply.kind)(**arguments)
    return supplied
