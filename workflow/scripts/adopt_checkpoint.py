import logging
from pathlib import Path

from job import Job, entry_point
from model_job import running
from nlilab.corpora.caps import read_numbered, take
from nlilab.encoders.checkpoints import load_checkpoint
from nlilab.encoders.loading import save
from nlilab.encoders.snapshots import folder_of
from nlilab.mediation.saved_sweep import PACKAGES
from nlilab.scoring.label_order import label_order_caveats
from nlilab.storage import read_record, write_record
from nlilab.tasks.nli import TASK
from nlilab.training.encoding import encode
from nlilab.training.heads import StockModel
from nlilab.training.loop import predict
from nlilab.training.saved_run import write_logits


@entry_point
def main(job: Job) -> None:
    encoder, folder = read_record(job.input.encoder), Path(job.output[0])
    name, source = encoder["name"], folder_of(encoder, Path(job.config["running"]["cache"]))
    pretrained = load_checkpoint(name, source, job.params.labels)
    model, limit = StockModel(pretrained), pretrained.tokenizer.model_max_length

    # As for the study's own two models, examples that it has no label for are merged or else dropped.
    rows = read_numbered(job.input.validation)
    if "not_entailment" in model.labels:
        rows = [row if row["label"] == "entailment" else {**row, "label": "not_entailment"} for row in rows]
    rows = [row for row in rows if row["label"] in model.labels]
    scored = take(rows, job.input.validation, job.params.max_validation_rows, "scored")
    items = encode((item for row in scored.examples for item in TASK.items(row)), pretrained, limit, "total")
    with running(job) as (device, _):
        logits = predict(model.to(device), pretrained, items)

    save(pretrained, folder)
    write_logits(folder / "logits.tsv", TASK, model.labels, {"self": scored.examples}, {"selected": {"self": logits}})
    caveats = label_order_caveats(name, logits, model.labels, [item.label for item in items])
    for caveat in caveats:
        logging.getLogger("nlilab").warning("Warning: %s", caveat)
    about = {"encoder": encoder, "model": name, "labels": model.labels, "settings": {"max_length": limit}}
    write_record(folder / "run.json", {**about, "data": {"self": scored.record}, "training_caveats": caveats}, PACKAGES)
