"""The steps of `explain` and of the neuron study. `artifacts` has what passes between them."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nlilab.explanation import artifacts
from nlilab.explanation.artifacts import Checkpoint, LayerEffects, Pairs, PlainRuns, StudiedModel
from nlilab.pipeline.declarations import Artifact, Context, step
from nlilab.records import ExplainedOptions, PairRunRecord, RunRecord

if TYPE_CHECKING:
    from nlilab.explanation.direction_search import FoundDirections
    from nlilab.measurements import Measurements
    from nlilab.models.output_names import OutputNames

log = logging.getLogger(__name__)

_ON_PAIRS: dict[str, Artifact] = {"model": artifacts.MODEL, "pairs": artifacts.PAIRS}
_AFTER_THE_SCREEN = {**_ON_PAIRS, "screen": artifacts.SCREEN}


# It doesn't count as costly, since a command would then copy the model's weights into its folder.
@step(
    "models/{model}",
    inputs={"validation": artifacts.VALIDATION_FILE, "checkpoint": artifacts.CHECKPOINT},
    outputs=[artifacts.MODEL],
    is_costly=False,
)
def adopt_checkpoint(
    context: Context,
    checkpoint: Checkpoint,
    validation: Path | None = None,
    *,
    labels: "OutputNames",
    explained: ExplainedOptions | None,
    max_validation_rows: int | None,
) -> StudiedModel:
    """Give a trained model's outputs nlilab's names, and score it on any validation examples."""
    from nlilab.explanation import checkpoints
    from nlilab.models.loading import adopt
    from nlilab.models.output_names import in_order

    about = RunRecord(encoder=checkpoint.record, model=checkpoint.name)
    if explained:
        about["explained"] = explained
    if "training_caveats" in checkpoint.record and not labels:
        about["named_in_training"] = True
    own_names = in_order(checkpoint.pretrained.model.config.id2label)
    pretrained = adopt(checkpoint.name, checkpoint.pretrained, labels, any_task="label" in (explained or {}))
    doubts = checkpoints.relabelling_caveats(checkpoint.name, own_names, in_order(pretrained.model.config.id2label))
    if doubts:
        about["caveats_unless_checked"] = doubts
    sets = checkpoints.validation_sets(pretrained, about, validation, max_validation_rows) if validation else {}
    with context.on_device() as (device, resume):
        pretrained.model.to(device)
        run, logits = checkpoints.score_checkpoint(pretrained, sets, about, resume)
    return StudiedModel(pretrained, run, logits)


@step("traces/{model}/{pairs}", inputs=_ON_PAIRS, outputs=[artifacts.TRACES])
def trace_pairs(context: Context, model: StudiedModel, pairs: Pairs) -> PlainRuns:
    """The predictions, with the activations of the top layers if the model has those."""
    from nlilab.explanation.mediation import traces
    from nlilab.explanation.plain_runs import predictions_alone, tabulated
    from nlilab.explanation.study import on_pairs

    with on_pairs(context, model, pairs) as (study, resume):
        if not traces.has_top_layers(study.subject):
            return predictions_alone(study, resume)
        encoded = traces.encode_pairs(study.rows, study.subject.pretrained)
        arrays = context.handed_over()
        if arrays is None:
            arrays = traces.plain_runs(encoded, study.subject.pretrained, resume)
        else:
            log.info("The sweep has made the plain runs.")
    return tabulated(study, arrays, traces.identical_inputs(encoded))


@step("predictions/{model}/{pairs}", inputs=_ON_PAIRS, outputs=[artifacts.PREDICTIONS])
def predict_pairs(context: Context, model: StudiedModel, pairs: Pairs) -> PlainRuns:
    """A quicker `trace_pairs`, for when no result needs the top layers."""
    from nlilab.explanation.plain_runs import predictions_alone
    from nlilab.explanation.study import on_pairs

    with on_pairs(context, model, pairs) as (study, resume):
        return predictions_alone(study, resume)


@step("sweeps/{model}/{pairs}", inputs=_ON_PAIRS, outputs=[artifacts.EFFECTS])
def sweep_pairs(context: Context, model: StudiedModel, pairs: Pairs, *, layers: Sequence[int]) -> LayerEffects:
    """The effects of every neuron in those top layers. It makes the plain runs too, and hands them to the trace."""
    from nlilab.explanation.mediation import sweep, traces
    from nlilab.explanation.study import on_pairs

    with on_pairs(context, model, pairs) as (study, resume):
        if reason := traces.why_no_top_layers(study.subject):
            lack = f"the top layers of {study.subject.name}: {reason}"
            return LayerEffects({}, {**study.record, "identical_inputs": 0, "not_available": [lack]})
        encoded = traces.encode_pairs(study.rows, study.subject.pretrained)
        swept = sweep.sweep_pairs(encoded, study.subject.pretrained, layers, resume)
    context.hand_over(swept.plain, to=trace_pairs)
    record: PairRunRecord = {**study.record, "identical_inputs": traces.identical_inputs(encoded)}
    return LayerEffects(swept.effects, record)


@step("whole_model/{model}/{pairs}/screen", inputs=_ON_PAIRS, outputs=[artifacts.SCREEN])
def screen_neurons(context: Context, model: StudiedModel, pairs: Pairs, *, max_pairs: int | None) -> "Measurements":
    from nlilab.explanation import patch_experiments
    from nlilab.explanation.aligned_study import on_aligned_pairs

    with on_aligned_pairs(context, model, pairs, max_pairs) as (aligned, resume):
        return patch_experiments.screen_neurons(aligned, resume)


@step("whole_model/{model}/{pairs}/tokens", inputs=_ON_PAIRS, outputs=[artifacts.TOKEN_PATCHES])
def patch_tokens(context: Context, model: StudiedModel, pairs: Pairs, *, max_pairs: int | None) -> "Measurements":
    """Patch each kind of token, and each attention head."""
    from nlilab.explanation import patch_experiments
    from nlilab.explanation.aligned_study import on_aligned_pairs

    with on_aligned_pairs(context, model, pairs, max_pairs) as (aligned, resume):
        return patch_experiments.patch_tokens(aligned, resume)


@step("whole_model/{model}/{pairs}/token_kinds", inputs=_ON_PAIRS, outputs=[artifacts.TOKEN_KIND_PATCHES])
def patch_token_kinds(context: Context, model: StudiedModel, pairs: Pairs, *, max_pairs: int | None) -> "Measurements":
    """A quicker `patch_tokens`, for when no result needs the heads."""
    from nlilab.explanation import patch_experiments
    from nlilab.explanation.aligned_study import on_aligned_pairs

    with on_aligned_pairs(context, model, pairs, max_pairs) as (aligned, resume):
        return patch_experiments.patch_tokens(aligned, resume, kinds_only=True)


@step("whole_model/{model}/{pairs}/neurons", inputs=_AFTER_THE_SCREEN, outputs=[artifacts.SINGLES, artifacts.GROUPS])
def patch_neurons(
    context: Context,
    model: StudiedModel,
    pairs: Pairs,
    screen: "Measurements",
    *,
    max_pairs: int | None,
    verified: int,
    summed: int,
    random_groups: int,
) -> tuple["Measurements", "Measurements"]:
    from nlilab.explanation import patch_experiments
    from nlilab.explanation.aligned_study import on_aligned_pairs

    with on_aligned_pairs(context, model, pairs, max_pairs) as (aligned, resume):
        return patch_experiments.patch_neurons(aligned, screen.arrays, verified, summed, random_groups, resume)


@step("whole_model/{model}/{pairs}/probes", inputs=_AFTER_THE_SCREEN, outputs=[artifacts.PROBES])
def probe_neurons(
    context: Context,
    model: StudiedModel,
    pairs: Pairs,
    screen: "Measurements",
    *,
    max_pairs: int | None,
    verified: int,
    summed: int,
    largest_probe: int,
) -> "Measurements":
    from nlilab.explanation import probing
    from nlilab.explanation.aligned_study import on_aligned_pairs

    with on_aligned_pairs(context, model, pairs, max_pairs) as (aligned, resume):
        features = probing.read_features(aligned, resume)
    return probing.probe_neurons(aligned, features, screen.arrays, verified, summed, largest_probe)


@step(
    "whole_model/{model}/{pairs}/directions",
    inputs={**_AFTER_THE_SCREEN, "control": artifacts.CONTROL_PAIRS},
    outputs=[artifacts.DIRECTIONS, artifacts.CONTROLS, artifacts.SUBSPACES, artifacts.LIT_TOKENS],
)
def learn_directions(
    context: Context,
    model: StudiedModel,
    pairs: Pairs,
    screen: "Measurements",
    control: Pairs | None = None,
    *,
    max_pairs: int | None,
    steps: int,
    seeds: int,
    checked: int | None,
) -> "FoundDirections":
    from nlilab.explanation import direction_search
    from nlilab.explanation.aligned_study import on_aligned_pairs
    from nlilab.pairs.controls import controls_for

    control = control or Pairs(*controls_for(pairs.rows))
    with on_aligned_pairs(context, model, pairs, max_pairs) as (aligned, resume):
        return direction_search.learn_directions(aligned, screen.arrays, control, steps, seeds, checked, resume)


STEPS = (
    adopt_checkpoint,
    trace_pairs,
    predict_pairs,
    sweep_pairs,
    screen_neurons,
    patch_tokens,
    patch_token_kinds,
    patch_neurons,
    probe_neurons,
    learn_directions,
)
