"""What each entry under `evaluation` stands for, and what it is called. It reads no data and runs no code."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path
from symtable import symtable
from typing import Any, Literal

from nlilab.data.sets.declaration import TestSet
from nlilab.data.sets.registry import all_sets, find_set
from nlilab.data.tables.locations import TableLocation, locate_table
from nlilab.data.tables.reading import ENDINGS, Reading, ending
from nlilab.errors import InputError
from nlilab.evaluation.options import EvaluatedModel, EvaluatedSet
from nlilab.files import slug
from nlilab.models.prompts import prompt_of
from nlilab.options.fields import suggest
from nlilab.options.table_options import LABELLED, codec
from nlilab.privacy import is_revealing
from nlilab.scripts import with_helpers

Kind = Literal["model", "trained", "function", "saved"]
_OPTIONS = {
    "model": {"revision", "labels", "max_length", "prompt"},
    "trained": set(),
    "function": {"labels"},
    "saved": {"labels", "columns", "sheet", "encoding", "quoted"},
}
_MAKES_NAMES = re.compile(r"import\s*\*|\b(globals|locals|vars|exec|setattr|__getattr__)\(")
PAIRS = ("premise", "edited_premise", "hypothesis")


def _path(source: str) -> Path:
    return Path(re.sub(r"(?<=\.py):\w+$", "", source)).expanduser()


def _check_defined(script: Path, function: str) -> None:
    """Without running the script, which may load a model. A name that it could make in some other way passes."""
    try:
        text = decode_source(script.read_bytes())
        symbols = symtable(text, str(script), "exec").get_symbols()
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{script} can't be loaded: {error}") from None
    names = [symbol.get_name() for symbol in symbols if symbol.is_local() or symbol.is_declared_global()]
    if function not in names and not _MAKES_NAMES.search(text):
        hint = f"; {suggest(function, names)}" if names else ""
        raise InputError(f"{script} has no function {function}{hint}")


def kind_of(source: str) -> Kind:
    path = _path(source)
    if source.endswith(".py"):
        raise InputError(f"say which function of {source} to call, as in {source}:predict")
    if ending(path) in (".py", *ENDINGS) and not path.is_dir():
        if not path.is_file():
            raise InputError(f"there is no file {path} in {Path.cwd()}")
        if path.suffix != ".py":
            return "saved"
        _check_defined(path, source.rpartition(":")[2])
        return "function"
    return "trained" if (path / "run.json").is_file() and not (path / "config.json").exists() else "model"


def _key(source: str, options: Any, shows_path: bool) -> str:
    """A folder's name, which a display name has no say in: renaming a model scores nothing again."""
    mark = hashlib.sha256(repr((source, options)).encode()).hexdigest()[:8]
    shown = Path(source).name if is_revealing(source) and not shows_path else source
    return f"{slug(shown)[-80:].lstrip('.-')}-{mark}"


@dataclass(frozen=True)
class ModelPlan:
    name: str
    kind: Kind
    entry: EvaluatedModel
    folder: str | None = None
    """The name of its folder of predictions, if that is not made from its entry."""
    shows_path: bool = False
    """Whether its key has all of an absolute path, as in a folder that an earlier release made."""

    def __post_init__(self) -> None:
        for option in self.options.keys() - _OPTIONS[self.kind]:
            what = {"model": "a model", "trained": "a training", "function": "a function", "saved": "saved predictions"}
            raise InputError(f"{self.name}: {option} is not an option of {what[self.kind]}")

        prompt_of(self.options.get("prompt"))

    @property
    def options(self) -> dict[str, Any]:
        return self.entry.model_dump(exclude={"model", "name"}, exclude_defaults=True)

    def settings(self, precision: str) -> dict[str, Any]:
        """For the job that runs it. A training is known by its files, wherever they lie."""
        if self.kind == "function":
            return {"source": self.entry.model, "reading": self.reading}
        return self.options | {"precision": precision}

    @property
    def key(self) -> str:
        return self.folder or _key(self.entry.model, self.options, self.shows_path)

    @property
    def examples(self) -> "SetPlan | None":
        """The file of its prompt's examples."""
        if not (self.entry.prompt and isinstance(file := self.entry.prompt.examples, str)):
            return None
        return set_plan(EvaluatedSet(file=file, name="the prompt's examples"), f"{self.name}'s examples")

    @property
    def files(self) -> list[Path]:
        """The user's own that it is made of, unless it is a model to fetch."""
        path = _path(self.entry.model)
        if self.kind == "trained":
            return [path] if path.parent.name == "models" else [path / "run.json", path / "encoder"]
        return with_helpers(path) if self.kind == "function" else [path]

    @property
    def reading(self) -> Reading:
        """Of saved predictions, or of a function's answers."""
        entry: Any = self.entry
        given = enumerate(entry.labels) if isinstance(entry.labels, list) else (entry.labels or {}).items()
        labels = {str(own): name.strip().lower() for own, name in given}
        for name in set(labels.values()) - {"entailment", "neutral", "contradiction", "not_entailment"}:
            raise InputError(
                f"{self.name}: labels has {name!r}; use entailment, neutral, contradiction or not_entailment"
            )
        options = entry.columns, labels, entry.sheet, codec(entry.encoding), entry.quoted
        return Reading("", ("predicted",), *options, keeps_others=True)


def plain_name(name: str) -> str:
    """A job takes a value that starts with ./ for a file."""
    return re.sub(r"^(\./)+", "", name).rstrip("/") or "the model"


def model_plan(entry: EvaluatedModel, kind: Kind | None = None) -> ModelPlan:
    return ModelPlan(plain_name(entry.name or entry.model), kind or kind_of(entry.model), entry)


def trained_plan(name: str, folder: Path, results: Path) -> ModelPlan:
    """One of this workflow's own trainings. `folder` is within `results`."""
    return ModelPlan(plain_name(name), "trained", EvaluatedModel(model=str(results / folder)), slug(folder.as_posix()))


@dataclass(frozen=True)
class SetPlan:
    name: str
    declared: TestSet | None = None
    source: TableLocation | None = None
    reading: Reading | None = None
    classes: int | None = None
    shows_path: bool = False
    """As for a model."""

    @property
    def key(self) -> str:
        if not self.source:
            return self.name
        return _key(self.source.name, (self.name, self.reading and self.reading.required), self.shows_path)


def set_reading(entry: EvaluatedSet, key: str, required: tuple[str, ...] = LABELLED) -> Reading:
    return replace(entry.reading(key, *required), keeps_others=True)


def set_plan(entry: EvaluatedSet, key: str, required: tuple[str, ...] = LABELLED) -> SetPlan:
    """`key` is its place in the config, for messages."""
    declared = find_set(entry.file)
    if declared and required == LABELLED:
        for option in entry.model_dump(exclude={"file", "name"}, exclude_defaults=True):
            raise InputError(f"{entry.file} is a registered set, and takes no {option}")
        if entry.name not in (None, entry.file):
            raise InputError(f"{entry.file} is a registered set, and keeps its name")
        return SetPlan(entry.file, declared)
    if re.fullmatch(r"[\w-]+", entry.file) and required == LABELLED:
        raise InputError(
            f"there is no registered set {entry.file!r}; {suggest(entry.file, all_sets())}, a file or a hub id"
        )
    source = locate_table(entry.file, key or "sets", "test")
    name = plain_name(entry.name or (source.path.name if source.path else source.name))
    return SetPlan(name, None, source, set_reading(entry, key, required), entry.classes)


def check_distinct(names: Iterable[str], what: str) -> None:
    for name in (name for name, count in Counter(names).items() if count > 1):
        example = f"{{name: ..., {'model' if 'model' in what else 'file'}: ...}}"
        raise InputError(f"two of the {what} are called {name!r}. Give one of them another name, as in {example}")
