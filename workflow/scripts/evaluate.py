"""Save one model's predictions on one test set."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from job import Job, log, run
from nlilab.data.sets.evaluation_sets import EvaluationSet
from nlilab.errors import Crowded, InputError
from nlilab.evaluation.model_failures import failure
from nlilab.models.backends.predictor import Predictor
from nlilab.records import ScoringRecord
from nlilab.storage import MODEL_PACKAGES, read_examples, read_record, write_record, write_table


def _read_set(record: str, examples: str) -> EvaluationSet:
    return EvaluationSet(read_record(record), list(read_examples(examples)))


@contextmanager
def _sparing_the_others(job: Job) -> Iterator[None]:
    """If there are other models, a failure is saved in the place of the predictions, so that the tables are made."""
    names = job.options["evaluated"]
    try:
        yield
    except Exception as error:  # a user's function, or an architecture, can raise anything
        if isinstance(error, Crowded) or len(names["models"]) == 1:
            raise
        model = names["models"][job.wildcards.scored]
        log.warning("Warning: %s failed: %s", model, error, exc_info=not isinstance(error, InputError))
        record, predictions = failure(model, names["sets"][job.wildcards.test], error)
        write_table(job.output.predictions, predictions)
        write_record(job.output.record, record)
        sys.exit(0)  # before the receipt is written, so that the next run tries again


def _save(job: Job, predictor: Predictor, packages: Iterable[str] = ()) -> None:
    record, predictions = predictor.on(_read_set(job.input.record, job.input.test), job.params.max_examples)
    write_table(job.output.predictions, predictions)
    write_record(job.output.record, record, packages)


def _run_and_save(job: Job, scorer: Any, about: ScoringRecord) -> None:
    from model_job import running
    from nlilab.models.backends.model_predictors import model_predictor

    with running(job) as (device, resume):
        scorer.model.to(device)
        with model_predictor(scorer, about, job.params.entry["precision"], resume) as predictor:
            _save(job, predictor, MODEL_PACKAGES)


def evaluate_model(job: Job) -> None:
    from nlilab.models.backends.model_predictors import scorer_of
    from nlilab.models.loading import load_for_scoring
    from nlilab.models.prompts import prompt_of
    from nlilab.models.snapshots import folder_of

    encoder, entry, file = read_record(job.input.encoder), job.params.entry, job.input.get("examples")
    prompt = prompt_of(entry.get("prompt"), file and list(read_examples(file)))
    with _sparing_the_others(job):
        pretrained = load_for_scoring(folder_of(encoder), entry["precision"])
        _run_and_save(job, scorer_of(encoder["name"], pretrained, entry, prompt), ScoringRecord(encoder=encoder))


def score_audited(job: Job) -> None:
    from model_job import running
    from nlilab.data.tables.audited_set import plain_rows
    from nlilab.models.backends.model_predictors import model_predictor, scorer_of
    from nlilab.models.loading import load_for_scoring
    from nlilab.models.prompts import prompt_of
    from nlilab.models.snapshots import folder_of

    encoder, entry, data = read_record(job.input.encoder), job.params.entry, read_record(job.input.records[0])
    rows = plain_rows({split: read_examples(job.input[split]) for split in ("train", "validation")})
    pretrained = load_for_scoring(folder_of(encoder), "fp32")
    scorer = scorer_of(encoder["name"], pretrained, entry, prompt_of(entry.get("prompt")), "kind" not in data)
    with running(job) as (device, resume):
        scorer.model.to(device)
        with model_predictor(scorer, ScoringRecord(encoder=encoder), "fp32", resume) as predictor:
            record, table = predictor.on_audited(encoder["name"], data, rows)
    write_table(job.output.scores, table)
    write_record(job.output.record, record, MODEL_PACKAGES)


def evaluate_trained(job: Job) -> None:
    from nlilab.models.backends.model_predictors import trained_scorer

    first = Path(job.input.own[0])
    folder = first if first.is_dir() else first.parent
    with _sparing_the_others(job):
        _run_and_save(job, *trained_scorer(str(folder), folder))


def evaluate_function(job: Job) -> None:
    from nlilab.models.backends.functions import script_predictor

    with _sparing_the_others(job), job.opened.watching():
        _save(job, script_predictor(job.params.entry["source"], **job.params.entry))


def evaluate_saved(job: Job) -> None:
    from nlilab.data.tables.splits import open_file
    from nlilab.models.backends.saved import SavedPredictions

    about = job.params.about
    opened = open_file(Path(job.input.own[0]), job.params.reading, about["name"])
    log.info(opened.how_read)
    saved = SavedPredictions(about["name"], opened, job.params.reading, about["alone"])
    if files := job.input.get("all_sets"):
        names = [job.options["evaluated"]["sets"][Path(file).stem] for file in files]
        saved.check_covers_any(names, map(_read_set, job.input.all_records, files))
    _save(job, saved.predictor(about["dataset"]))


run(globals())
