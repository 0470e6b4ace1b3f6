"""From a model's entry, or the object in its place, to its predictions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from nlilab.data.tables.given_table import open_table
from nlilab.errors import InputError
from nlilab.evaluation.plans import LABELLED, ModelPlan
from nlilab.models.backends.functions import function_predictor, script_predictor
from nlilab.models.backends.objects import Loaded
from nlilab.models.backends.predictor import Predictor
from nlilab.models.backends.saved import SavedPredictions
from nlilab.models.prompts import Prompt, prompt_of
from nlilab.models.snapshots import folder_of
from nlilab.options.table_options import reading_for
from nlilab.records import ModelRecord, ScoringRecord
from nlilab.storage import MODEL_PACKAGES, stamped
from nlilab.wiring.schema import Config, PromptOptions

ForASet = Callable[[str | None], Predictor]
"""From a set's name, or None for the minimal pairs."""


def open_prompt(options: PromptOptions | None) -> Prompt:
    file = options and options.examples
    read = open_table(file, file, reading_for(*LABELLED), "examples") if isinstance(file, str) else None
    return prompt_of(options.model_dump() if options else None, read.contents.examples if read else None)


@contextmanager
def _running(
    plan: ModelPlan, model: Any, prompt: Prompt, config: Config, device: str, nli: bool
) -> Iterator[Predictor]:
    """`model` is the record of one to load, a training's folder, or a user's own, which is run where it is."""
    from nlilab.explanation.given_model import device_for  # these import torch, which saved predictions don't need
    from nlilab.models.backends import model_predictors
    from nlilab.models.digests import weights_digest
    from nlilab.models.loading import load_for_scoring, with_tokenizer
    from nlilab.runtime.devices import true_fp32

    precision = config.evaluation.precision
    if plan.kind == "trained":
        scorer, about = model_predictors.trained_scorer(plan.name, Path(model).expanduser())
    elif isinstance(model, Loaded):
        pretrained = with_tokenizer(plan.name, model.model, deepcopy(model.tokenizer), offsets=False)
        scorer = model_predictors.scorer_of(plan.name, pretrained, plan.options, prompt, nli, model.cross_encoder)
        revision = f"sha256:{weights_digest(model.model)}"
        about = ScoringRecord(encoder=ModelRecord(name=plan.entry.model, revision=revision, local=True, folder=""))
    else:
        pretrained = load_for_scoring(folder_of(model), precision)
        scorer = model_predictors.scorer_of(plan.name, pretrained, plan.options, prompt, nli)
        about = ScoringRecord(encoder=model)
    if not isinstance(model, Loaded):
        scorer.model.to(device_for(None, device))
    elif not str(scorer.model.device).startswith(device.removeprefix("auto")):
        raise InputError(
            f"{plan.name} is on {scorer.model.device}, and a loaded model is scored where it is. Move it first"
        )
    with true_fp32(scorer.model.device), model_predictors.model_predictor(scorer, about, precision) as predictor:
        yield Predictor(stamped(predictor.record, MODEL_PACKAGES), predictor.predict)


@contextmanager
def open_predictor(
    plan: ModelPlan, model: Any, prompt: Prompt, config: Config, device: str, alone: bool, nli: bool = True
) -> Iterator[ForASet]:
    if plan.kind == "saved":
        yield SavedPredictions(plan.name, model, plan.reading, alone).predictor
    elif plan.kind == "function":
        if isinstance(model, str):
            function = script_predictor(plan.name, model, plan.reading)
        else:
            function = function_predictor(plan.name, model, plan.reading, plan.entry.model)
        yield lambda _: function
    else:
        with _running(plan, model, prompt, config, device, nli) as predictor:
            yield lambda _: predictor
