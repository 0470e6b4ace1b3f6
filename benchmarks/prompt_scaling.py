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

SMALL = 10_000
LARGE = 100_000
_STAGES = {"split": "splitting", "embed": "embedding", "prompts": "matching"}
_BETWEEN_SENTENCES = re.compile(r"(?<=[a-z]{2}[.!?]) (?=[A-Z])")


def _sentences(workflow: Workflow) -> list[str]:
    """Distinct sentences, from the protocol sets, MNLI, BoolQ and RTE."""
    datasets = ["base", "edit_premise", "edit_other", "contrast", "mnli"]
    workflow.run(["prepare"], data_study={"datasets": datasets, "tasks": ["boolq", "rte"]})
    texts = set()
    for path in workflow.results.glob("data/**/*.jsonl"):
        for row in read_examples(path):
            for field in ("premise", "hypothesis", "passage"):
                passage = " ".join(row.get(field, "").split())
                texts.update(_BETWEEN_SENTENCES.split(passage))
    whole = sorted(text for text in texts if text[:1].isupper() and ENDING.search(text) and len(text.split()) > 3)
    random.Random(0).shuffle(whole)
    return whole


def compare(workflow: Workflow) -> Iterator[Line]:
    """Every premise of EditOther and CONTRAST, which is half of the corpus, is searched for."""
    sentences = _sentences(workflow)
    kept_by_size = {}
    peak_by_size = {}
    for size in (SMALL, LARGE):
        trial = Workflow(workflow.results / f"prompts{size}", workflow.data_dir)
        shutil.rmtree(trial.results, ignore_errors=True)
        trial.results.mkdir()
        corpus = trial.results / "corpus.txt"
        corpus.write_text("\n".join(sentences[:size]), encoding="utf-8")
        cost = trial.run(["prompts"], collection={"corpus": str(corpus), "prompts": size, "min_words": 3})
        counts = read_record(trial.results / "corpus/premises.json")["counts"]
        (kept,) = (row["count"] for row in counts if (row["subject"], row["outcome"]) == ("sentences", "kept"))
        yield Line(f"Prompts from {kept:,} sentences: time", cost.seconds, "s")
        for name, activity in _STAGES.items():
            timing = pd.read_csv(trial.results / f"timings/corpus/{name}.tsv", sep="\t").iloc[0]
            yield Line(f"Of that, {activity}, in {timing['max_rss'] / 1000:.2f} GB", timing["s"], "s")
        yield Line("Its memory", cost.memory, "GB")
        kept_by_size[size] = kept
        peak_by_size[size] = cost.memory
    growth = peak_by_size[LARGE] / peak_by_size[SMALL]
    linear_growth = kept_by_size[LARGE] / kept_by_size[SMALL]
    yield Line("Memory, the larger against the smaller", growth, "times", at_most=linear_growth)
