"""From examples and the outputs of models to tidy tables. None of these runs a model."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from job import Job, run
from nlilab import analyses
from nlilab.examples import Example
from nlilab.reruns.summaries import remade_by_upgrades
from nlilab.storage import (
    read_arrays,
    read_examples,
    read_record,
    read_table,
    write_examples,
    write_record,
    write_table,
)


@cache
def _all_examples(path: Path) -> list[Example]:
    return list(read_examples(path))


def _contents(role: str, path: Path) -> Any:
    if role == "training_file":  # it is read once for all the runs that share it
        return path
    if path.is_dir():  # a model's
        return read_table(path / "logits.tsv")
    if path.suffix == ".jsonl":
        # Many runs are scored on one set. Other examples are streamed, since there can be a million.
        return _all_examples(path) if role in ("validation", "test_examples") else read_examples(path)
    readers: dict[str, Callable[[Path], object]] = {".json": read_record, ".tsv": read_table, ".npz": read_arrays}
    return readers[path.suffix](path)


def _read(job: Job, kind: str, items: list[dict[str, str]]) -> Iterator[Any]:
    """One need, an item at a time: all the logits of the paper preset would not fit in memory."""
    from nlilab import outputs

    for item in items:
        files = {role: job.results / value for role, value in item.items() if value.startswith("./")}
        if "training_file" in item:  # it can lie in another results folder
            files.setdefault("training_file", Path(item["training_file"]))
        contents = {role: _contents(role, path) for role, path in files.items()}
        job.marks.put_on(contents["record"], files["record"])
        yield getattr(outputs, kind)(**item | contents)


@remade_by_upgrades
def tidy(job: Job) -> None:
    from nlilab.reporting.computed_result import ComputedResult

    request = job.params.request
    analysis = analyses.load(request["declared_name"])
    needs = [_read(job, kind, items) for kind, items in request["needs"].values()]
    with job.watching(analysis.is_users):
        computed = ComputedResult.compute(job.wildcards.name, analysis, needs, request["settings"], request["plan"])
    computed.save(job.results)


@remade_by_upgrades
def judge(job: Job) -> None:
    from nlilab.papers.verdicts.evidence import measures
    from nlilab.reporting.computed_result import ComputedResult, MadeFrom

    made_from = MadeFrom()
    needs = {need: made_from.noting(_read(job, kind, items)) for need, (kind, items) in job.params.needs.items()}
    numbers = measures(**needs)
    for record in job.output.records:
        name = Path(record).stem
        analysis = analyses.load(name)
        table = analysis.compute(numbers, job.params.absent)
        ComputedResult.of(name, analysis, table, {"not_available": []}, made_from).save(job.results)


@remade_by_upgrades
def export_subsets(job: Job) -> None:
    from nlilab.papers.hypothesis_alone import SUBSETS, easy_and_hard
    from nlilab.reporting.table_files import write_workbook

    runs = list(map(read_record, job.input.records))
    predictions = list(map(read_table, job.input.logits))
    table, record = easy_and_hard(runs, predictions, list(read_examples(job.input.examples)))
    sheets = {subset: table[table["subset"] == subset] for subset in SUBSETS}
    for subset, part in sheets.items():
        write_table(job.output[subset], part)
    write_workbook(job.output.workbook, sheets)
    write_record(job.output.record, record, ["scipy"])


@remade_by_upgrades
def publish_models(job: Job) -> None:
    from nlilab.output_folder import OutputFolder
    from nlilab.reporting.computed_result import ComputedResult
    from nlilab.tuning.publishing import publish

    effects = ComputedResult.read("training_effects", analyses.load("training_effects"), job.results)
    models = list(zip(map(Path, job.input.models), map(read_record, job.input.records), strict=True))
    with OutputFolder(job.output[0], "a trained model").writing() as folder:
        publish(models, effects, folder)


@remade_by_upgrades
def read_annotations(job: Job) -> None:
    from nlilab.data.tables import annotations
    from nlilab.data.tables.json_rows import file_items
    from nlilab.data.tables.reading import unpacked

    exports = []
    key = []
    absent = []
    records = list(map(read_record, job.input.records))
    for (name, encoding), path, record in zip(job.params.exports, job.input.exports, records, strict=True):
        if any(outcome["refused"] and outcome["files"].keys() & record["files"] for outcome in job.rechecked):
            absent.append(f"{name}: nlilab now refuses its file")
            continue
        with unpacked(Path(path)) as file:
            items = list(takewhile(lambda item: annotations.is_task(item[1]), file_items(file, encoding)))
        if not annotations.is_writing(items):
            absent.append(f"{name}: not a Label Studio export of written hypotheses")
            continue
        turns = annotations.turns(items)
        aliases = annotations.pseudonyms(turn.annotator for turn in turns)
        anonymous = [asdict(replace(turn, annotator=aliases[turn.annotator])) for turn in turns]
        exports.append({"dataset": name, "turns": anonymous})
        key += [(name, alias, who) for who, alias in aliases.items()]
    write_examples(job.output.turns, exports)
    write_record(job.output.record, {"not_available": absent, "made_from": records})
    write_table(job.output.key, pd.DataFrame(key, columns=["dataset", "annotator", "label_studio_user"]))


run(globals())
