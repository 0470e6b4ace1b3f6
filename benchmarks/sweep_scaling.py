"""How the time and memory of a sweep and of a screen grow with their pairs."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measures import Cost, Line, in_new_process, peak_bytes, seconds_of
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

FEW = 500
MANY = 5000
Job = Callable[[Path, Path, Resume], float]
"""From a model and its pairs to the seconds that it took without the start-up, which would flatter the ratio."""


def _sweep(model: Path, pairs: Path, resume: Resume) -> float:
    pretrained = load_classifier(model)
    output = resume.folder / "effects.npz"
    encoded = encode_pairs(read_pairs(pairs), pretrained)
    return seconds_of(lambda: write_arrays(output, sweep_pairs(encoded, pretrained, [1, 2, 3], resume).effects))


def _screen(model: Path, pairs: Path, resume: Resume) -> float:
    record = PairRunRecord(model=read_record(model / "run.json"), pairs=record_beside(pairs), device="cpu")
    aligned = align_set(Subject(model.name, load_classifier(model)), read_pairs(pairs), record, None)
    return seconds_of(lambda: screen(aligned.hooked, aligned.pairs, aligned.about["held_out"], resume))


def _cost(job: Job, model: Path, pairs: Path) -> Cost:
    """The job's seconds, and the process's peak memory."""
    with tempfile.TemporaryDirectory(dir=pairs.parent) as folder:
        seconds = job(model, pairs, Resume(Path(folder), ""))
    return Cost(seconds, peak_bytes())


def compare(workflow: Workflow) -> Iterator[Line]:
    """On the laptop preset's small encoder, whose own memory hides less than BERT-base's would."""
    model = workflow.results / "models/binary"
    pairs = workflow.results / "pairs/negation.tsv"
    jobs = {"Sweep": _sweep, "Screen": _screen}
    costs = {}
    for count in (FEW, MANY):
        workflow.run([model, pairs], neuron_study=untrained(max_pairs=count))
        for name, job in jobs.items():
            costs[name, count] = in_new_process(_cost, job, model, pairs)
            yield Line(f"{name} of {count:,} pairs", costs[name, count].seconds, "s")
    for name in jobs:
        few = costs[name, FEW]
        many = costs[name, MANY]
        yield Line(f"{name} of ten times the pairs: time", many.seconds / few.seconds, "times", at_most=11)
        yield Line(f"{name} of ten times the pairs: memory", many.memory / few.memory, "times", at_most=1.2)
