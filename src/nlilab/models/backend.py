"""The one interface between nlilab and a model of any kind: texts go in, and predictions come out.

Each file of `backends/` is one kind, and a user's plug-in can add more. The Snakefile plans with them and jobs run
them, so such a file imports torch and pandas only inside the methods that predict, and never imports pydantic.
"""

import hashlib
import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from nlilab import plugins
from nlilab.data.tables.reading import Reading, codec
from nlilab.errors import InputError
from nlilab.examples import EvaluationExample, Example
from nlilab.models.prediction import Prediction
from nlilab.models.prompts import WORDINGS, Prompt, prompt_of
from nlilab.models.saved_configs import checksum_as_saved
from nlilab.records import ModelRecord, ScoringRecord, SetRecord
from nlilab.scripts import exit_as_an_error

if TYPE_CHECKING:
    import torch

    from nlilab.data.sets.evaluation_sets import EvaluationSet
    from nlilab.data.tables.opened_table import Opened
    from nlilab.models.answers.tables import Predictions
    from nlilab.models.scorer import Scorer
    from nlilab.runtime.resume import Resume

Pair = tuple[str, str]
"""A premise and a hypothesis."""
Options = Mapping[str, Any]
OnDevice = Callable[[], AbstractContextManager[tuple["torch.device", "Resume | None"]]]
_NLI_LABELS = {"entailment", "neutral", "contradiction", "not_entailment"}


@dataclass(frozen=True)
class SetRole:
    """A set's place among those of a run, by which saved predictions tell which of their rows are for it."""

    name: str | None
    """None for the minimal pairs, which are an extra that saved predictions needn't cover."""
    is_only_set: bool


@dataclass(frozen=True)
class Query:
    """Asks for the predictions on some rows of a set."""

    test: "EvaluationSet"
    rows: Sequence[int]
    on_device: OnDevice | None = None
    """Where to run a torch model, and where to save the state of a long run. By default, on any accelerator."""
    role: SetRole | None = None
    is_nli: bool = True
    """If not, the set has another task's labels. Only a back end that `takes_any_task` is asked for those."""
    wording: str | None = None
    """One of `prompts.WORDINGS`, in place of the model's own. Only a back end that `takes_prompt` is asked for one."""
    replies_folder: Path | None = None
    """Where a remote model keeps what it has been told, from run to run."""
    needs_probabilities: bool = False
    """Then a back end that will have none can say so before it does the work."""

    @cached_property
    def examples(self) -> list[Example]:
        return [self.test.examples[row] for row in self.rows]

    @property
    def pairs(self) -> list[Pair]:
        return [(example["premise"], example["hypothesis"]) for example in self.examples]

    @cached_property
    def stripped_pairs(self) -> list[Pair]:
        return [(premise.strip(), hypothesis.strip()) for premise, hypothesis in self.pairs]


class Backend(ABC):
    """One kind of model. A subclass needs `claims` and `predict`, and docs/extending.md has an example."""

    kind: ClassVar[str]
    """What reports call this kind, and how a job finds it. By default it is the name of the class."""
    description: ClassVar[str]
    """The same for a sentence, as in "a function"."""
    option_names: ClassVar[Collection[str]] = ()
    """The keys that a model's entry can have, beside `model` and `name`."""
    shared_option_names: ClassVar[Collection[str]] = ()
    """The options of the whole evaluation that bear on its predictions. An entry's option of the same name wins."""
    packages: ClassVar[Collection[str]] = ()
    """Those whose versions go on record."""

    is_fallback: ClassVar[bool] = False
    """Whether it claims only what no other back end does."""
    is_fetched: ClassVar[bool] = False
    """Whether its source is a hub id or a model's folder, which is fetched into `fetched` before it is loaded."""
    is_lookup: ClassVar[bool] = False
    """Whether it only looks its predictions up. Then it needs no device and goes first, and a failure stops the run."""
    is_remote: ClassVar[bool] = False
    """Whether a server runs it. Then it needs no device, and is asked nothing that the user has not asked for."""
    takes_prompt: bool = False
    """Whether it may be a language model that nlilab prompts, and so can be asked in other wordings."""
    runs_users_code: ClassVar[bool] = True
    """If so, each file that it opens counts among those that it is made of."""
    takes_any_task: ClassVar[bool] = False
    """Whether it can predict other labels than NLI's."""
    can_be_patched: ClassVar[bool] = False
    """Whether it is a model of transformers whose states nlilab can read and change, as `explain` does."""

    def __init_subclass__(cls) -> None:
        cls.kind = vars(cls).get("kind", cls.__name__)
        cls.description = vars(cls).get("description", f"the back end {cls.kind}")

    def __init__(
        self, name: str, source: str, entry_options: Options, shared_options: Options | None = None, held: Any = None
    ) -> None:
        self.name = name
        """For messages."""
        self.source = source
        """The `model` of its entry."""
        self.held = held
        """The Python object that was given in the place of a source, if any."""
        self.entry_options = entry_options
        self.options: Options = {**(shared_options or {}), **entry_options}
        """Those that were given. One that has its default is absent."""
        self.fetched: ModelRecord | None = None
        self.prompt_examples: Sequence[Example] | None = None
        """The rows of the file of examples that its prompt names, if it names one."""
        self._is_loaded = False
        self._load_error: Exception | None = None

    @classmethod
    def check_registration(cls, plugin: Path | None) -> None:
        """`nlilab.register` calls this first, with the file that calls it."""
        if inspect.isabstract(cls):
            missing = " and ".join(sorted(cls.__abstractmethods__))
            raise InputError(f"the back end {cls.kind} can't be registered: it must define {missing}")

    # Planning, which loads nothing.

    @classmethod
    @abstractmethod
    def claims(cls, source: str, options: Options) -> bool:
        """Whether the entry with this `model` and these other keys is of this kind."""

    @classmethod
    def claims_object(cls, given: object) -> str | None:
        """If a Python object is a model of this kind, the name that it has by default."""
        return None

    def check(self) -> None:  # noqa: B027 (optional)
        """Raise an InputError for any mistake in the entry that can be seen without loading the model."""

    def files(self) -> list[Path]:
        """The user's files that the model is made of. It is scored again if one changes."""
        return []

    def plugin_files(self) -> list[Path]:
        """The files that define a user's back end."""
        return plugins.files_behind(type(self))

    def identity(self) -> Options:
        """All that decides its predictions, other than the contents of its files."""
        return {"source": self.source, **self.options}

    def has_lost_weights(self) -> bool:
        """Whether it would take a training to run it again."""
        return False

    # In one process, before any model runs.

    def prepare(self, device: str, given_sets: Sequence[object]) -> None:  # noqa: B027 (optional)
        """Fetch or open what it needs, so that a mistake shows early. `given_sets` are as the user gave them."""

    def tables_read(self) -> "list[Opened]":
        """The user's tables that it has opened. The result says how they were read."""
        return []

    def check_covers(self, sets: Mapping[str, "EvaluationSet"]) -> None:  # noqa: B027 (optional)
        """Raise an InputError if it is of no use for any of these sets."""

    def announce(self, queries: Sequence[Query]) -> None:  # noqa: B027 (optional)
        """Say what it will cost to answer these, if that is more than time."""

    def contents(self) -> object:
        """Plain values that change whenever its files do."""
        checksums = []
        for path in self.files():
            members = sorted(path.rglob("*")) if path.is_dir() else [path]
            checksums += [(file.name, checksum_as_saved(file)) for file in members if file.is_file()]
        return checksums

    def fingerprint(self) -> str | None:
        """Changes whenever its predictions could. It is None if nothing can vouch for that, and then none are kept."""
        if self.held is not None:
            return None
        code = ""
        if not type(self).__module__.startswith("nlilab."):  # receipts keep track of nlilab's own code
            code = plugins.checksum_of(type(self)) or ""
            if not code:
                return None
        try:
            # The name is in the wording of its caveats.
            parts = json.dumps([self.kind, code, self.name, self.source, self.options, self.prompt_examples])
        except TypeError:  # an option is a Python object
            return None
        return hashlib.sha256((parts + json.dumps(self.contents())).encode()).hexdigest()

    # Predicting.

    def load(self) -> None:  # noqa: B027 (optional)
        """Do what is slow, such as reading weights. It is called once, and only if something is to be predicted."""

    def unload(self) -> None:  # noqa: B027 (optional)
        """Free what `load` took, before the next model is loaded."""

    def load_once(self) -> None:
        if self._load_error:
            raise self._load_error
        if self._is_loaded:
            return
        try:
            self.__class__ = plugins.fresh_copy(type(self))
            with exit_as_an_error(self.name):
                self.load()
        except Exception as error:
            self._load_error = error
            raise
        self._is_loaded = True

    def close(self) -> None:
        self._load_error = None  # its traceback can hold weights that were half loaded
        if self._is_loaded:
            self._is_loaded = False
            self.unload()

    @abstractmethod
    def predict(self, pairs: Sequence[Pair]) -> Iterable[Prediction]:
        """A prediction for each premise and hypothesis, in their order."""

    def predict_set(self, query: Query) -> "Predictions":
        """The same as a table, with a record of what made it."""
        from nlilab.models.answers.returned import check_count
        from nlilab.progress import progress

        description = f"{self.name} on {query.test.record['title']}"
        with exit_as_an_error(self.name):
            answers = list(progress(self.predict(query.pairs), len(query.rows), description))
        check_count(self.name, answers, len(query.rows))
        return self._as_predictions(answers, query, ScoringRecord(kind=self.kind, source=self.source))

    def _as_predictions(self, answers: Sequence[object], query: Query, record: ScoringRecord) -> "Predictions":
        """Read the answers of a user's code by the option `labels`, and check that its order fits the gold labels."""
        from nlilab.models.answers.label_maps import declared_labels, label_map_caveats
        from nlilab.models.answers.returned import from_answers
        from nlilab.models.answers.tables import Predictions

        table = from_answers(self.name, answers, self.reading)
        record["labels"] = declared_labels(self.reading)
        record["caveats"] = label_map_caveats(self.name, self.reading, table["predicted"], query.examples)
        return Predictions(table, record)

    def can_be_trained(self) -> bool:
        """Whether it is a classifier whose `fetched` files a training can start from. It is loaded if need be."""
        return False

    def local_scorer(self, device: "torch.device") -> "Scorer":
        """The torch model behind it, if it runs one in this process. It is loaded onto the device if need be."""
        raise InputError(f"{self.name} is {self.description}, and not a model that nlilab runs itself")

    @property
    def file_of_examples(self) -> str | None:
        """The file that its prompt takes its examples from, if they are not written out."""
        examples = self.options.get("prompt", {}).get("examples")
        return examples if isinstance(examples, str) else None

    @property
    def prompt(self) -> Prompt:
        """For a back end that takes the option `prompt`."""
        return prompt_of(self.options.get("prompt"), self.prompt_examples)  # type: ignore[arg-type]

    def other_wordings(self) -> list[str]:
        """Those of nlilab's that differ from its own prompt."""
        return [name for name in WORDINGS if self.prompt.reworded(name) != self.prompt]

    @cached_property
    def reading(self) -> Reading:
        """How to read its answers. The option `labels` says what they stand for, if they are numbers."""
        given = self.options.get("labels", {})
        written = dict(enumerate(given)) if isinstance(given, list) else given
        labels = {str(answer): label.strip().lower() for answer, label in written.items()}
        unknown = [label for label in labels.values() if label not in _NLI_LABELS]
        if unknown:
            advice = "use entailment, neutral, contradiction or not_entailment"
            raise InputError(f"{self.name}: labels has {unknown[0]!r}; {advice}")
        return Reading(
            key="",
            required=("predicted",),
            columns=self.options.get("columns", {}),
            labels=labels,
            sheet=self.options.get("sheet"),
            encoding=codec(self.options.get("encoding", "utf-8")),
            quoted=self.options.get("quoted"),
            keeps_others=True,
        )


class BulkBackend(Backend):
    """A back end that makes its whole table at once, which is faster than an object for each example."""

    @abstractmethod
    def predict_set(self, query: Query) -> "Predictions": ...

    def predict(self, pairs: Sequence[Pair]) -> Iterable[Prediction]:
        from nlilab.data.sets.evaluation_sets import EvaluationSet
        from nlilab.models.answers.tables import predictions_in

        examples: list[EvaluationExample] = [
            {"id": str(number), "premise": premise, "hypothesis": hypothesis, "label": ""}
            for number, (premise, hypothesis) in enumerate(pairs, 1)
        ]
        record = SetRecord(title="the given pairs", rows=len(examples), files={}, caveats=[])
        self.load_once()
        table = self.predict_set(Query(EvaluationSet(record, examples), range(len(examples)))).table
        if len(table) < len(examples):
            raise InputError(f"{self.name} has no predictions for these pairs")
        return predictions_in(table)
