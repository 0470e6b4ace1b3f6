"""Judge each row of a set by a copy of a classifier that was tuned on the other folds of that set."""

import shutil
from itertools import compress

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax

from nlilab.data.samples import sample
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.models.answers.tables import with_probabilities
from nlilab.models.backend import Backend
from nlilab.models.classifier import Classifier
from nlilab.models.predicting import score
from nlilab.models.scorer import text_pairs
from nlilab.pipeline.declarations import Context
from nlilab.records import HeadRecord
from nlilab.runtime.resume import Resume, State
from nlilab.tuning.fitting import Lessons, seeded, teach
from nlilab.tuning.recipe import Recipe
from nlilab.tuning.rehearsal import NO_REHEARSAL
from nlilab.tuning.starting import load_to_train

_MOST_TAUGHT = 3000
"""Rows for one fold, so that a large set costs little more than scoring it."""
_LEARNING_RATE = 2e-5
_SEED = 1


def _tuned_scores(
    model: Backend,
    head: HeadRecord,
    data: EvaluationSet,
    is_judged: np.ndarray,
    device: torch.device,
    resume: Resume | None,
) -> State:
    """The `logits` [judged rows, labels], and whether each of those rows was `cut`."""
    taught = sample(compress(data.examples, ~is_judged), _MOST_TAUGHT)
    judged = list(compress(data.examples, is_judged))
    max_length = model.options.get("max_length")
    lessons = Lessons(head, [EvaluationSet(data.record, taught)], NO_REHEARSAL)
    with seeded(_SEED):
        pretrained = load_to_train(model, head, train_embeddings=False)
        pretrained.model.to(device)
        recipe = Recipe(epochs=1, learning_rate=_LEARNING_RATE, max_length=max_length)
        teach(pretrained, lessons, recipe, _SEED, resume, description=f"tuning {model.name}")
    scorer = Classifier(model.name, pretrained, max_length=max_length, named=True)
    scores = score(scorer, text_pairs(judged), resume and resume.part("scores"), "judging a fold")
    return {"logits": torch.from_numpy(scores.values), "cut": torch.from_numpy(scores.cut)}


def out_of_fold(
    context: Context, model: Backend, head: HeadRecord, data: EvaluationSet, folds: np.ndarray
) -> pd.DataFrame:
    """A table of predictions, with a row for each example. `folds` is [examples], and the model keeps its `head`."""
    logits = np.empty((len(folds), len(head["labels"])))
    cut = np.empty(len(folds), bool)
    with context.on_device() as (device, resume):
        for fold in np.unique(folds):
            is_judged = folds == fold
            finished = resume and resume.part(f"fold{fold}")
            unfinished = resume and resume.part(f"tuning{fold}")
            scores = finished.load() if finished else None
            if scores is None:
                scores = _tuned_scores(model, head, data, is_judged, device, unfinished)
            if finished and unfinished and finished.save(scores):
                shutil.rmtree(unfinished.folder, ignore_errors=True)  # it is several times the size of the model
            logits[is_judged] = scores["logits"].numpy()
            cut[is_judged] = scores["cut"].numpy()
    return with_probabilities(head["labels"], softmax(logits, axis=1), cut)
