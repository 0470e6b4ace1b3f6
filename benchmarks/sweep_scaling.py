"""How the time and memory of a sweep and of a screen grow with their pairs."""

import multiprocessing
import resource
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measures import Line, timed
from nlilab.explanation.mediation.aligned_set import align_set
from nlilab.explanation.mediation.screening import screen
from nlilab.explanation.mediation.sweep import sweep_pairs
from nlilab.explanation.mediation.traces import encode_pairs
from nlilab.models.loading import load_classifier
from nlilab.models.subjects import Subject
from nlilab.pairs.files import read_pairs
from nlilab.records import PairRunRecord
from nlilab.runtime.resume import Resume
from nlilab.storage import read_record, record_beside, write_arrays
from workflow_speed import Workflow, untrained

Job = Callable[[Path, Path, Resume], float]
"""From a model and its pairs to the seconds that it took without the start-up, which would flatter the ratio."""


def _sweep(model: Path, pairs: Path, resume: Resume) -> float:
    pretrained, output = load_classifier(model), resume.folder / "effects.npz"
    encoded = encode_pairs(read_pairs(pairs), pretrained)
    return timed(lambda: write_arrays(output, sweep_pairs(encoded, pretrained, [1, 2, 3], resume).effects))[1]


def _screen(model: Path, pairs: Path, resume: Resume) -> float:
    record = PairRunRecord(model=read_record(model / "run.json"), pairs=record_beside(pairs), device="cpu")
    aligned = align_set(Subject(model.name, load_classifier(model)), read_pairs(pairs), record, None)
    return timed(lambda: screen(aligned.hooked, aligned.pairs, aligned.about["held_out"], resume))[1]


def _costs(job: Job, model: Path, pairs: Path) -> tuple[float, int]:
    """The job's seconds, and the process's peak memory."""
    with tempfile.TemporaryDirectory(dir=pairs.parent) as folder:
        return job(model, pairs, Resume(Path(folder), "")), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def compare(workflow: Workflow) -> Iterator[Line]:
    """On the laptop preset's small encoder, whose own memory hides less than BERT-base's would."""
    model, pairs = workflow.results / "models/binary", workflow.results / "pairs/negation.tsv"
    jobs, costs = {"Sweep": _sweep, "Screen": _screen}, {}
    for count in (500, 5000):
        workflow.run([model, pairs], neuron_study=untrained(max_pairs=count))
        for name, job in jobs.items():
            # A process that is spawned from this one would start with this one's peak.
            with multiprocessing.get_context("forkserver").Pool(1) as pool:
                costs[name, count] = pool.apply(_costs, (job, model, pairs))
            yield Line(f"{name} of {count:,} pairs", costs[name, count][0], "s")
    for name in jobs:
        time, memory = (many / few for few, many in zip(costs[name, 500], costs[name, 5000], strict=True))
        yield Line(f"{name} of ten times the pairs: time", time, "times", at_most=11)
        yield Line(f"{name} of ten times the pairs: memory", memory, "times", at_most=1.2)
