"""How the `prompts` target grows with its corpus."""

import random
import re
import shutil
from collections.abc import Iterator

import pandas as pd

from measures import Line
from nlilab.papers.collection.corpus import ENDING
from nlilab.storage import read_examples, read_record
from workflow_speed import Workflow

SIZES = (10_000, 100_000)
_STAGES = {"split": "splitting", "embed": "embedding", "prompts": "matching"}


def _sentences(workflow: Workflow) -> list[str]:
    """Distinct ones, from the protocol sets, MNLI, BoolQ and RTE."""
    datasets = ["base", "edit_premise", "edit_other", "contrast", "mnli"]
    workflow.run(["prepare"], data_study={"datasets": datasets, "tasks": ["boolq", "rte"]})
    rows = (row for path in sorted(workflow.results.glob("data/**/*.jsonl")) for row in read_examples(path))
    passages = {" ".join(row.get(key, "").split()) for row in rows for key in ("premise", "hypothesis", "passage")}
    texts = {text for passage in passages for text in re.split(r"(?<=[a-z]{2}[.!?]) (?=[A-Z])", passage)}
    whole = sorted(text for text in texts if text[:1].isupper() and ENDING.search(text) and len(text.split()) > 3)
    random.Random(0).shuffle(whole)
    return whole


def compare(workflow: Workflow) -> Iterator[Line]:
    """Every premise of EditOther and CONTRAST, which is half of the corpus, is searched for."""
    sentences, memory, sizes = _sentences(workflow), [], []
    for size in SIZES:
        own = Workflow(workflow.results / f"prompts{size}", workflow.data_dir)
        shutil.rmtree(own.results, ignore_errors=True)
        own.results.mkdir()
        (corpus := own.results / "corpus.txt").write_text("\n".join(sentences[:size]), encoding="utf-8")
        seconds, peak = own.run(["prompts"], collection={"corpus": str(corpus), "prompts": size, "min_words": 3})
        counts = read_record(own.results / "corpus/premises.json")["counts"]
        (kept,) = (row["count"] for row in counts if (row["subject"], row["outcome"]) == ("sentences", "kept"))
        yield Line(f"Prompts from {kept:,} sentences: time", seconds, "s")
        stages = {name: pd.read_csv(own.results / f"timings/corpus/{name}.tsv", sep="\t").iloc[0] for name in _STAGES}
        for name, work in _STAGES.items():
            yield Line(f"Of that, {work}, in {stages[name]['max_rss'] / 1000:.2f} GB", stages[name]["s"], "s")
        memory.append(peak)
        sizes.append(kept)
        yield Line("Its memory", peak, "GB")
    yield Line("Memory, the larger against the smaller", memory[1] / memory[0], "times", at_most=sizes[1] / sizes[0])
