"""Score a ready checkpoint, and save its logits and its record."""

from collections.abc import Mapping
from pathlib import Path

from job import Job, run
from model_job import running
from nlilab.data.caps import Portion, read_numbered, take
from nlilab.explanation import checkpoints
from nlilab.models.label_fit import as_known_to
from nlilab.models.loading import Pretrained, adopt, load_checkpoint, load_for_patching, save
from nlilab.models.output_names import are_nli
from nlilab.models.snapshots import folder_of
from nlilab.models.subjects import Subject
from nlilab.records import RunRecord
from nlilab.storage import MODEL_PACKAGES, read_record, write_record, write_table


def _score(job: Job, pretrained: Pretrained, sets: Mapping[str, Portion], about: RunRecord, folder: Path) -> None:
    with running(job) as (device, _):
        pretrained.model.to(device)
        record, logits = checkpoints.score_checkpoint(pretrained, sets, about)
    write_table(folder / "logits.tsv", logits)
    write_record(folder / "run.json", record, MODEL_PACKAGES)


def score_checkpoint(job: Job) -> None:
    files, cap = {name: path for name, path in job.input.items() if name != "encoder"}, job.params.max_validation_rows
    sets = {name: take(read_numbered(path), path, cap, "scored") for name, path in files.items()}
    encoder = read_record(job.input.encoder)
    pretrained = load_checkpoint(encoder["name"], folder_of(encoder), job.params.labels)
    about = RunRecord(encoder=encoder, dataset=job.wildcards.dataset, seed=None)
    _score(job, pretrained, sets, about, Path(job.output.record).parent)


def adopt_checkpoint(job: Job) -> None:
    encoder, folder, sets = read_record(job.input.encoder), Path(job.output[0]), {}
    name, options = encoder["name"], job.params.explained or {}
    loaded = load_for_patching(folder_of(encoder))
    pretrained = adopt(name, loaded, job.params.labels, any_task="label" in options)
    about = RunRecord(encoder=encoder, model=name, **({"explained": options} if options else {}))
    labels = Subject(name, pretrained, options).scorer.labels
    for path in job.input.validation if are_nli(labels) else ():
        # As for the study's own two models, examples that it has no label for are merged or else dropped.
        rows = [{**row, "label": as_known_to(labels, row["label"])} for row in read_numbered(path)]
        sets["self"] = take([row for row in rows if row["label"]], path, job.params.max_validation_rows, "scored")
    save(pretrained, folder)
    _score(job, pretrained, sets, about, folder)


run(globals())
