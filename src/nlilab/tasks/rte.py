"""RTE: two-way textual entailment."""

from functools import partial

from nlilab.tasks import entailment
from nlilab.tasks.metrics import accuracy_only
from nlilab.tasks.task import Task

LABELS = ("entailment", "not_entailment")
TASK = Task(LABELS, entailment.items, accuracy_only, read=partial(entailment.read, labels=LABELS))
