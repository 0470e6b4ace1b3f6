"""How a sweep's time and memory grow with its pairs."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measures import Line
from nlilab.mediation.saved_sweep import open_sweep
from nlilab.mediation.sweep import sweep_pairs
from nlilab.storage import write_layers
from nlilab.training.resume import Resume
from workflow_speed import Workflow, untrained


def _job(model: Path, pairs: Path) -> tuple[int, float, int]:
    """The pairs, the seconds without the start-up, which would flatter the ratio, and the process's peak memory."""
    sweep, start = open_sweep(model, pairs), time.perf_counter()
    with tempfile.TemporaryDirectory(dir=pairs.parent) as folder:
        files = sweep_pairs(sweep.pairs, sweep.pretrained, [1, 2, 3], Resume(Path(folder), ""))
        write_layers(Path(folder, "effects.npz"), files)
    return len(sweep.pairs), time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def compare(workflow: Workflow) -> Iterator[Line]:
    """On the laptop preset's small encoder, whose own memory hides less than BERT-base's would."""
    model, pairs, costs = workflow.results / "models/binary", workflow.results / "pairs/negation.tsv", []
    for count in (500, 5000):
        workflow.run([model, pairs], neuron_study=untrained(max_pairs=count))
        # A process that is spawned from this one would start with this one's peak.
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            swept, seconds, memory = pool.apply(_job, (model, pairs))
        costs.append((seconds, memory))
        yield Line(f"Sweep of {swept:,} pairs", seconds, "s")
    yield Line("Ten times the pairs: time", costs[1][0] / costs[0][0], "times", at_most=11)
    yield Line("Ten times the pairs: memory", costs[1][1] / costs[0][1], "times", at_most=1.2)
