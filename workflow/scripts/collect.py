"""From a corpus to prompts for annotators."""

from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from job import Job, log, run
from nlilab.data.label_studio import tasks_as_json
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.papers.collection.texts import Premise, WritingPrompt
from nlilab.storage import read_examples, read_record, record_beside, write_examples, write_record, write_table

_PROMPT_COLUMNS = ["protocol", "batch", "prompt_id", "premise", "seed", "contrast", "source", "match_source"]


def read_corpus(job: Job) -> None:
    from nlilab.data.samples import sample
    from nlilab.papers.collection.corpus import read_documents

    files = list(zip(job.params.names, map(Path, job.input.files), strict=True))
    options = job.params.options
    documents = read_documents(files, options["column"], options["encoding"])
    if options["max_documents"]:
        documents = iter(sample(documents, options["max_documents"]))
    count = write_examples(job.output.paragraphs, chain.from_iterable(documents))
    if not count:
        raise InputError(f"collection.corpus holds no text: {', '.join(job.params.names[:5])}")
    record = {
        "paragraphs": count,
        **options,
        "files": {name: sha256(path) for name, path in files},
        "origin": [read_record(path) for path in job.input.origin],
    }
    write_record(job.output.record, record)


def split_corpus(job: Job) -> None:
    from nlilab.papers.collection.sentences import Sieve, load_pipeline

    options = job.params.options
    pipeline = load_pipeline(options["pipeline"])
    sieve = Sieve(options["min_words"], {"sentence": options["max_words"], "paragraph": options["max_paragraph_words"]})
    kept = write_examples(job.output.premises, sieve.premises(read_examples(job.input[0]), pipeline))
    counts = [
        {"subject": f"{unit}s", "outcome": outcome, "count": count}
        for (unit, outcome), count in sorted(sieve.counts.items())
    ]
    if not kept:
        lost = ", ".join(f"{row['count']:,} {row['subject']} {row['outcome']}" for row in counts)
        raise InputError(f"nothing in collection.corpus can be a premise: {lost}")
    record = {
        **options,
        "pipeline_version": pipeline.meta["version"],
        "counts": counts,
        "corpus": record_beside(job.input[0]),
    }
    write_record(job.output.record, record, ["spacy"])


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


def _write_project(folder: Path, name: str, prompts: list[WritingPrompt]) -> None:
    """Write the files of one protocol's Label Studio project."""
    from nlilab.data.writing_protocols import PROTOCOLS
    from nlilab.papers.collection import label_studio
    from nlilab.papers.collection.prompt_drawing import BATCHES

    texts = {
        "config.xml": label_studio.labelling_config(PROTOCOLS[name]),
        "instructions.html": label_studio.instructions(PROTOCOLS[name]),
    }
    for batch in BATCHES:
        texts[f"{batch}.json"] = tasks_as_json(prompt for prompt in prompts if prompt["batch"] == batch)
    for file, text in texts.items():
        (folder / name / file).write_text(text, encoding="utf-8")


def _report_drawing(name: str, outcomes: Counter[str], *, fell_short: bool) -> None:
    summary = ", ".join(f"{outcome}: {count:,}" for outcome, count in outcomes.items())
    if fell_short:
        log.warning("%s: %s. The corpus is too small for more.", name, summary)
    else:
        log.warning("%s: %s.", name, summary)


def draw_prompts(job: Job) -> None:
    from nlilab.data.writing_protocols import PROTOCOLS
    from nlilab.papers.collection.prompt_drawing import draw

    options = job.params.options
    by_unit: dict[str, list[Premise]] = {"sentence": [], "paragraph": []}
    for premise in read_examples(job.input.premises):
        by_unit[premise["unit"]].append(premise)
    record = {**options, "premises": record_beside(job.input.premises)}
    matches = None
    if embeddings := job.input.get("embeddings"):
        from nlilab.papers.collection.similarity import Matcher  # the other protocols do without FAISS

        matches = Matcher(by_unit["sentence"], np.load(embeddings), options["neighbours"]).matches
        record["embeddings"] = record_beside(embeddings)

    all_prompts = []
    counts = list(record["premises"]["counts"])
    for name in options["protocols"]:
        premises = by_unit[PROTOCOLS[name].unit]
        prompts, outcomes = draw(name, premises, options["pilot"], options["prompts"], options["seed"], matches)
        _write_project(Path(job.output.record).parent, name, prompts)
        _report_drawing(name, outcomes, fell_short=len(prompts) < options["pilot"] + options["prompts"])
        all_prompts += prompts
        counts += [{"subject": name, "outcome": outcome, "count": count} for outcome, count in outcomes.items()]
    write_table(job.output.prompts, pd.DataFrame(all_prompts, columns=_PROMPT_COLUMNS))
    write_table(job.output.counts, pd.DataFrame(counts))
    write_record(job.output.record, record)


run(globals())
