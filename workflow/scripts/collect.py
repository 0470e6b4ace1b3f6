"""From a corpus to prompts for annotators."""

from pathlib import Path

import numpy as np
import pandas as pd

from job import Job, log, run
from nlilab.data.label_studio import tasks_as_json
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.storage import read_examples, read_record, record_beside, write_examples, write_record, write_table


def read_corpus(job: Job) -> None:
    from nlilab.data.samples import sample
    from nlilab.papers.collection.corpus import read_documents

    files, options = list(zip(job.params.names, map(Path, job.input.files), strict=True)), job.params.options
    documents = read_documents(files, options["column"], options["encoding"])
    if options["max_documents"]:
        documents = iter(sample(documents, options["max_documents"]))
    if not (count := write_examples(job.output.paragraphs, (one for document in documents for one in document))):
        raise InputError(f"collection.corpus holds no text: {', '.join(job.params.names[:5])}")
    record = {"paragraphs": count, **options, "files": {name: sha256(path) for name, path in files}}
    write_record(job.output.record, {**record, "origin": [read_record(path) for path in job.input.origin]})


def split_corpus(job: Job) -> None:
    from nlilab.papers.collection.sentences import Sieve, load_pipeline

    options = job.params.options
    pipeline = load_pipeline(options["pipeline"])
    sieve = Sieve(options["min_words"], {"sentence": options["max_words"], "paragraph": options["max_paragraph_words"]})
    kept = write_examples(job.output.premises, sieve.premises(read_examples(job.input[0]), pipeline))
    counts = [{"subject": f"{unit}s", "outcome": why, "count": n} for (unit, why), n in sorted(sieve.counts.items())]
    if not kept:
        lost = ", ".join(f"{row['count']:,} {row['subject']} {row['outcome']}" for row in counts)
        raise InputError(f"nothing in collection.corpus can be a premise: {lost}")
    record = {**options, "pipeline_version": pipeline.meta["version"], "counts": counts}
    write_record(job.output.record, {**record, "corpus": record_beside(job.input[0])}, ["spacy"])


def embed_sentences(job: Job) -> None:
    from model_job import running
    from nlilab.models.snapshots import verified
    from nlilab.papers.collection.embeddings import embed, resolve

    embedder = read_record(job.input.embedder)
    folder = verified(embedder) if embedder["local"] else resolve(embedder["name"], embedder["revision"])["folder"]
    texts = [premise["text"] for premise in read_examples(job.input.premises) if premise["unit"] == "sentence"]
    with running(job) as (device, _):
        embed(texts, Path(folder), str(device), Path(job.output.embeddings))
    write_record(job.output.record, {"embedder": embedder, "device": device.type}, ["sentence-transformers", "torch"])


def draw_prompts(job: Job) -> None:
    from nlilab.data.writing_protocols import PROTOCOLS
    from nlilab.papers.collection import label_studio
    from nlilab.papers.collection.prompt_drawing import BATCHES, draw

    options, folder = job.params.options, Path(job.output.record).parent
    premises = list(read_examples(job.input.premises))
    by_unit = {unit: [one for one in premises if one["unit"] == unit] for unit in ("sentence", "paragraph")}
    record, matches = {**options, "premises": record_beside(job.input.premises)}, None
    if embeddings := job.input.get("embeddings"):
        from nlilab.papers.collection.similarity import Matcher  # the other protocols do without FAISS

        matches = Matcher(by_unit["sentence"], np.load(embeddings), options["neighbours"]).matches
        record["embeddings"] = record_beside(embeddings)

    every, counts = [], list(record["premises"]["counts"])
    for name in options["protocols"]:
        protocol = PROTOCOLS[name]
        prompts, outcomes = draw(
            name, by_unit[protocol.unit], options["pilot"], options["prompts"], options["seed"], matches
        )
        files = {f"{b}.json": tasks_as_json(one for one in prompts if one["batch"] == b) for b in BATCHES}
        files |= {
            "config.xml": label_studio.labelling_config(protocol),
            "instructions.html": label_studio.instructions(protocol),
        }
        for file, text in files.items():
            (folder / name / file).write_text(text, encoding="utf-8")
        every += prompts
        counts += [{"subject": name, "outcome": outcome, "count": count} for outcome, count in outcomes.items()]
        short = " The corpus is too small for more." * (len(prompts) < options["pilot"] + options["prompts"])
        log.warning("%s: %s.%s", name, ", ".join(f"{why}: {count:,}" for why, count in outcomes.items()), short)
    columns = ["protocol", "batch", "prompt_id", "premise", "seed", "contrast", "source", "match_source"]
    write_table(job.output.prompts, pd.DataFrame(every, columns=columns))
    write_table(job.output.counts, pd.DataFrame(counts))
    write_record(job.output.record, record)


run(globals())
