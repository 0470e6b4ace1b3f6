"""Audit a data set row by row, and hand a filtered one back in its own format."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from job import Job, run
from nlilab.corpora.audited_rows import TRAIN
from nlilab.corpora.own.audited import AuditedSet, Source, open_set, plain_rows
from nlilab.corpora.own.splits import hold_out, open_file
from nlilab.storage import read_examples, read_record, read_table, write_record, write_table


def _own(job: Job) -> AuditedSet:
    """Split as it is for training, whatever a column of its own says."""
    name, own, sources = job.wildcards.name, job.params.own, []
    for split, reading in own["readings"].items():
        origin, subject = job.input.get(f"{split}_origin"), f"{name}'s {'training' if split == TRAIN else split} set"
        subject = subject if len(own["readings"]) > 1 else name
        opener = partial(open_file, Path(job.input[f"{split}_table"]), subject=subject, origin=origin and Path(origin))
        sources.append(Source(split, split, opener, reading))
    data = open_set(name, sources, not sources[0].reading.own_labels)
    if len(sources) > 1:
        return data
    held_out = hold_out(data.opened[0].contents, own["share"], own["seed"])[1].places
    rows = data.rows.assign(split=data.rows["place"].isin(held_out).map({False: TRAIN, True: "validation"}))
    return replace(data, rows=rows.sort_values("split", kind="stable", ignore_index=True))


def audit_dataset(job: Job) -> None:
    from nlilab.auditing import study

    records, aliases = list(map(read_record, job.input.records)), {}
    if job.params.own:
        data = _own(job)
        rows, aliases, records = data.rows, data.annotators, [*records, data.record]
    else:
        rows = plain_rows({split: read_examples(job.input[split]) for split in (TRAIN, "validation")})
    record = records[0] | {
        "rows": len(rows),
        "on_votes": records[-1].get("on_votes", []),
        "files": {name: file for one in records for name, file in one["files"].items()},
        "caveats": list(dict.fromkeys(caveat for one in records for caveat in one["caveats"])),
    }
    for path, table in zip(job.output.tables, study.study(rows, record.get("kind", "nli")), strict=True):
        write_table(path, table)
    write_record(job.output.record, {"dataset": job.wildcards.name, "data": record}, study.PACKAGES)
    write_table(job.output.key, pd.DataFrame({"annotator": aliases.values(), "name": aliases.keys()}))


def export_filtered(job: Job) -> None:
    from nlilab.corpora.own.rewriting import edits_of, rewrite

    data, source = _own(job), Path(job.input.train_table)
    training = data.rows.index[(data.rows["split"] == TRAIN) & (data.rows["label"] != "")]
    edits = edits_of(data, training[read_table(job.input.removed)["row"].to_numpy(int)], pd.Series())[0]
    rewrite(source, edits, Path(job.output[0], source.name))


run(globals())
