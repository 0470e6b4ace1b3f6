"""Whole runs of the workflow: Tables 2 and 3 at full size, and redrawing a figure."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import psutil

from measures import Cost, Line
from nlilab.storage import read_table

MNLI = "multinli_1.0/multinli_1.0_train.jsonl"
ROWS = 1_100_000
_GB = 1e9


@dataclass(frozen=True)
class Workflow:
    results: Path
    data_dir: str | None

    def run(self, targets: Sequence[str | Path], **config: object) -> Cost:
        """The seconds, and the peak of the summed memory of Snakemake and its jobs in GB, on the laptop preset."""
        self.results.mkdir(parents=True, exist_ok=True)
        file = self.results / "bench.json"
        log = self.results / "bench.log"
        base = {"preset": "laptop", "results_dir": str(self.results), "data_dir": self.data_dir}
        file.write_text(json.dumps(base | config))
        command = [sys.executable, "-m", "snakemake", *map(str, targets), "--cores", "all", "--configfile", str(file)]
        start = time.perf_counter()
        peak = 0
        with log.open("w") as output:
            process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
            while process.poll() is None:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                time.sleep(0.2)
        if process.returncode:
            sys.exit(f"The workflow failed: see {log}")
        return Cost(time.perf_counter() - start, peak / _GB)


def untrained(**values: object) -> dict[str, object]:
    """Speed does not depend on the weights, so one step of training will do."""
    return {"training": {"max_steps": 1, "max_train_rows": 32, "max_validation_rows": 32}, **values}


def tables(workflow: Workflow, releases: Path) -> Iterator[Line]:
    """From a release file, which repeats MNLI's training rows until it has enough."""
    large = Workflow(workflow.results / "large", str(workflow.results / "large/data_dir"))
    shutil.rmtree(large.results, ignore_errors=True)
    shutil.copytree((releases / MNLI).parent, (large.results / "data_dir" / MNLI).parent)
    with (releases / MNLI).open("rb") as source, (large.results / "data_dir" / MNLI).open("wb") as target:
        target.writelines(islice(cycle(source), ROWS))
    seconds, memory = large.run(["text_statistics", "word_label_pmi"], data_study={"datasets": ["mnli"]})
    rows = read_table(large.results / "tables/text_statistics.tsv")["examples"].max()
    shutil.rmtree(large.results)
    yield Line(f"Tables 2 and 3 on {rows:,} rows: time", seconds, "s", at_most=300)
    yield Line("Tables 2 and 3: memory", memory, "GB", at_most=4)


def figures(workflow: Workflow, encoder: str) -> Iterator[Line]:
    """The whole command after a change of font size, with as many neurons as the paper has."""
    redrawn = Workflow(workflow.results / "redrawn", workflow.data_dir)
    names = ["neuron_effects", "activations_binary"]
    study = untrained(encoder=encoder, max_pairs=16)
    redrawn.run(names, neuron_study=study)
    for name in names:
        seconds, _ = redrawn.run([name], neuron_study=study, figures={"font_size": 9})
        yield Line(f"Redrawing {name}", seconds, "s", at_most=15)
