"""Make minimal pairs."""

from collections import Counter
from functools import partial

import pandas as pd

from job import Job, log, run
from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.pairs.files import choose, read_pairs, write_pairs
from nlilab.storage import read_examples, read_record, record_beside, write_examples, write_record, write_table


def parse_premises(job: Job) -> None:
    from nlilab.pairs.sets import hypothesis_first
    from nlilab.pairs.spacy_parser import parse

    examples = list(read_examples(job.input[0]))
    record = record_beside(job.input[0])
    if job.params.of_hypothesis:
        examples = [hypothesis_first(example) for example in examples]
    unparsed = [example for example in examples if job.params.parser == "spacy" or not example.get("parse")]
    if unparsed:
        distinct_premises = list(dict.fromkeys(example["premise"] for example in unparsed))
        trees, parser = parse(distinct_premises)
        for example in unparsed:
            example["parse"] = trees[example["premise"]]
        caveat = Kind.PARSED.says(
            f"{len(unparsed):,} of the {len(examples):,} {record['title']} examples, by {parser}."
        )
        record |= {"parser": parser, "caveats": [*record["caveats"], caveat]}
    write_examples(job.output.examples, examples)
    write_record(job.output.record, {**record, "sha256": sha256(job.output.examples)})


def edit_premises(job: Job) -> None:
    from nlilab.pairs.sets import edited_pairs, hypothesis_first, load_phenomenon, turned, turned_reason

    phenomenon = load_phenomenon(job.params.phenomenon)
    name = phenomenon.NAME
    options = job.params.options
    source = record_beside(job.input[0])
    examples = read_examples(job.input[0])
    if job.params.of_hypothesis and "parser" not in source:  # parsing has turned them already
        examples = map(hypothesis_first, examples)
    pairs, skipped = edited_pairs(examples, partial(phenomenon.edit, **options))
    if job.params.of_hypothesis:
        pairs = [turned(pair) for pair in pairs]
        name = f"{name} of the hypothesis"
        skipped = Counter({turned_reason(reason): count for reason, count in skipped.items()})
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in skipped.most_common()) or "none"
    if not pairs:
        raise InputError(f"{name} applies to no premise of {', '.join(source['files'])} ({reasons})")
    log.info("Made %s %s pairs. Skipped: %s.", f"{len(pairs):,}", name, reasons)
    write_table(job.output.skipped, pd.DataFrame(skipped.most_common(), columns=["reason", "count"]))
    about = {"phenomenon": name, "definition": {path: sha256(path) for path in job.input.code}, **options}
    written = write_pairs(job.output.pairs, pairs)
    record = {**written, "data": source, **about}
    write_record(job.output.record, record, ["nltk", *options.values()])


def given_pairs(job: Job) -> None:
    from nlilab.pairs.sides import check_sides

    pairs = list(read_examples(job.input[0]))
    check_sides(job.wildcards.pairs, pairs, job.params.phenomenon)
    written = write_pairs(job.output.pairs, pairs)
    record = {**written, "data": record_beside(job.input[0]), "phenomenon": job.params.phenomenon}
    write_record(job.output.record, record)


def choose_pairs(job: Job) -> None:
    source = read_record(job.input.record)
    pairs, record = choose(job.wildcards.pairs, read_pairs(job.input.pairs), source, job.params.max_pairs)
    written = write_pairs(job.output.pairs, pairs)
    write_record(job.output.record, {**record, **written})


run(globals())
