"""Measure the speed of nlilab on real MNLI text. docs/performance.md gives the method."""

import argparse
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import transformers

import audit_trials
import dedupe_speed
import everyday_speed
import explain_speed
import prompt_scaling
import scoring_speed
import screen_quality
import served_speed
import sweep_scaling
import sweep_speed
import training_speed
import tuning_speed
import verb_speed
import workflow_speed
from measures import HEADER, Line
from nlilab.data.samples import sample
from nlilab.examples import Example, MinimalPair
from nlilab.files import slug
from nlilab.models.loading import Pretrained, load_classifier, new_classifier
from nlilab.models.snapshots import folder_of
from nlilab.pairs.files import read_pairs
from nlilab.runtime.devices import describe
from nlilab.storage import read_examples, read_record
from nlilab.tasks.nli import TASK

BERT = "google-bert/bert-base-uncased"
CHECKPOINT = "cross-encoder/nli-MiniLM2-L6-H768"
EXAMPLES = 640
DEVICE = torch.device("cpu")


def main() -> None:
    workflow = workflow_speed.Workflow(Path("results/bench"), os.environ.get("NLILAB_DATA"))
    releases = Path(workflow.data_dir or workflow.results / "releases")
    pairs = workflow.results / "pairs/negation.all.tsv"
    examples = workflow.results / "data/mnli.train.jsonl"
    record = workflow.results / f"encoders/data_study/{slug(BERT)}.json"

    def bert() -> Pretrained:
        torch.manual_seed(0)
        pretrained = new_classifier(folder_of(read_record(record)), TASK.labels)
        pretrained.tokenizer.model_max_length = 70
        return pretrained

    def sampled_pairs(count: int) -> list[MinimalPair]:
        return sample(read_pairs(pairs), count)

    def sampled_examples(count: int) -> list[Example]:
        return sample(read_examples(examples), count)

    def agreement() -> Iterator[Line]:
        model = workflow.results / "models" / slug(CHECKPOINT)
        workflow.run([model], neuron_study={"models": [CHECKPOINT], "training": {"max_validation_rows": 32}})
        return screen_quality.accuracy(load_classifier(model), sampled_pairs(screen_quality.SWEPT_PAIRS))

    def training() -> Iterator[Line]:
        rows = sampled_examples(EXAMPLES)
        return training_speed.compare(Path(read_record(record)["folder"]), rows, DEVICE)

    parts: dict[str, Callable[[], Iterator[Line]]] = {
        "demo": everyday_speed.demo,
        "audit": lambda: everyday_speed.audit(releases / "new-protocols/base/train.tsv"),
        "large": lambda: audit_trials.large(releases),
        "dedupe": lambda: dedupe_speed.against_pandas(releases),
        "trials": lambda: audit_trials.quality(releases),
        "sweep": lambda: sweep_speed.compare(bert(), sampled_pairs(sweep_speed.PAIRS), [16, 64]),
        "training": training,
        "train": lambda: tuning_speed.compare(sampled_examples(max(tuning_speed.SIZES))),
        "scoring": lambda: scoring_speed.against_openvino(sampled_examples(scoring_speed.PAIRS)),
        "served": lambda: served_speed.compare(sampled_examples(served_speed.ROWS)),
        "rows": lambda: scoring_speed.scaling(sampled_examples(10 * scoring_speed.ROWS)),
        "verbs": lambda: verb_speed.every_verb(releases),
        "scaling": lambda: sweep_scaling.compare(workflow),
        "tables": lambda: workflow_speed.tables(workflow, releases),
        "figures": lambda: workflow_speed.figures(workflow, BERT),
        "screen": lambda: screen_quality.cost(bert(), sampled_pairs(screen_quality.TIMED_PAIRS)),
        "agreement": agreement,
        "patching": lambda: explain_speed.patching(sampled_pairs(explain_speed.PATCHED_PAIRS)),
        "directions": lambda: explain_speed.learning(sampled_pairs(explain_speed.TAUGHT_PAIRS)),
        "explain": explain_speed.command,
        "pairs": lambda: explain_speed.scaling(sampled_pairs(10 * explain_speed.FEW_PAIRS)),
        "prompts": lambda: prompt_scaling.compare(workflow),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    names = parser.parse_args().only

    workflow.run(
        [pairs, examples, record, workflow.results / "data/base.train.jsonl"],
        data_study={"datasets": ["mnli"], "encoders": [BERT]},
    )
    print(f"On {describe(DEVICE)}, torch {torch.__version__}, transformers {transformers.__version__}\n\n{HEADER}")
    for name in names:
        for line in parts[name]():
            print(line, flush=True)


if __name__ == "__main__":
    main()
