"""How a test set is declared, in nlilab or in a user's plug-in. docs/extending.md has an example."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from nlilab.data.releases.descriptions import LABELS, NOT_ENTAILMENT, Download, Release
from nlilab.data.tables.reading import public_name
from nlilab.errors import InputError
from nlilab.files import slug
from nlilab.plugins import file_of, files_behind
from nlilab.privacy import without_passwords

NO_TERMS = "none stated"
METRICS = ("matthews", "weighted_f1", "two_class_accuracy", "neutral_only_accuracy", "performance_loss")
"""Those that a set can ask for, besides accuracy. The result `challenge_metrics` computes them."""
SetRow = Mapping[str, object]
"""What a reader yields: a `premise`, a `hypothesis` and a `label`, and optionally an `id`, a `group` and `classes`.

The rows of a contrast group share their `group`, and its original comes first. Any other key is a column by which
results can be grouped. A list there puts the example in several categories.
"""
TRAINING_SPLIT = ".train"
"""After a set's name, that of its training split."""
_FOLDER = "challenge/"
"""Of a data_dir, for the files that only test sets read."""


@dataclass(frozen=True)
class RemoteFile:
    """A file that is downloaded once, and checked against its checksum."""

    url: str
    sha256: str | None
    _: KW_ONLY
    rows: int | None = None
    """Its number of examples. Results on a copy with another number are marked as partial."""
    path: str | None = None
    """Where a copy would lie in a data_dir. The default is made of its checksum and its name."""
    contents: str | None = None
    """See `Release.contents`."""
    git_blob: str | None = None
    """Its id in its publisher's repository, where no SHA-256 is known."""
    stand_in: str | None = None
    """See `Release.stand_in`."""

    def __post_init__(self) -> None:
        if urlsplit(self.url).scheme not in ("http", "https"):
            raise InputError(f"{without_passwords(self.url)} is not an http or https address")
        if not self.git_blob and not re.fullmatch("[0-9a-f]{64}", self.sha256 or ""):
            raise InputError(f"the sha256 of {without_passwords(self.url)} must be 64 lower-case hexadecimal digits")
        if self.path and not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", self.path):
            raise InputError(f"the path {self.path!r} must lie within a data_dir, as challenge/my_set/test.csv does")

    @property
    def release(self) -> Release:
        checksum = self.sha256 or self.git_blob
        file_name = slug(PurePosixPath(urlsplit(self.url).path).name)
        path = self.path or f"{_FOLDER}{checksum:.12}/{file_name}"
        download = Download(path.removeprefix(_FOLDER).replace("/", "_"), self.url, self.sha256, self.git_blob)
        return Release(path, self.rows or 0, download, contents=self.contents, stand_in=self.stand_in)


def _is_lists_by_name(value: object) -> bool:
    return isinstance(value, Mapping) and all(isinstance(inner, list | tuple) for inner in value.values())


SetFile = str | os.PathLike[str] | RemoteFile | Release


@dataclass(frozen=True, kw_only=True, eq=False)
class TestSet:
    """A test set that goes by a name. Pass it to `nlilab.register`."""

    __test__: ClassVar[bool] = False  # or pytest would take it for a class of tests

    name: str
    """What `evaluate` and `--on` call it: letters, digits, _ and -."""
    files: Sequence[SetFile] = ()
    """A relative path starts at the folder of the file that registers the set."""
    training_files: Sequence[SetFile] = ()
    """Its training split, which `train` reads in the same way. A set that is only for training has no `files`."""
    reader: Callable[[Path], Iterable[SetRow]] | None = None
    """Yields the rows of one file. Without one, each file is read as any table of a user's is."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Without a reader: from premise, hypothesis, label or id to the table's name for that column."""
    labels: Mapping[str, str | None] = field(default_factory=dict)
    """Without a reader: from the table's labels to nlilab's. None drops the rows that have that label."""
    classes: Literal[2, 3] | None = None
    """With 2, neutral and contradiction count as one. By default that follows from the labels."""
    title: str | None = None
    """What tables call it, if not by its name."""
    credit: str = "no credit given"
    terms: str = NO_TERMS
    categories: Sequence[str] = ()
    """The columns by which its results are reported."""
    meanings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column and category: what a finding calls those examples, as in "negated examples"."""
    negated: bool | Mapping[str, Sequence[str]] = False
    """For a set that tests negation: True if every example has one, or else by column the categories that do."""
    metrics: Sequence[str] = ()
    """Any of `METRICS`."""
    place: int = 0
    """The built-in sets are listed in this order."""
    split_of: "TestSet | None" = field(default=None, repr=False)
    """Only a `training_split` has this."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"\w[\w-]*", self._registered.name):
            raise InputError(f"a test set's name can have only letters, digits, _ and -, unlike {self.name!r}")
        for option in ("files", "training_files", "categories", "metrics"):
            if not isinstance(getattr(self, option), list | tuple):
                raise self.error(f"its {option} must be a list")
        if not (self.files or self.training_files):
            raise self.error("it has no files")
        if any(isinstance(file, str) and "://" in file for file in (*self.files, *self.training_files)):
            raise self.error("give an address with its checksum, as nlilab.RemoteFile(url, sha256)")
        if self.classes not in (None, 2, 3):
            raise self.error(f"its classes must be 2 or 3, not {self.classes!r}")
        if not (isinstance(self.negated, bool) or _is_lists_by_name(self.negated)):
            raise self.error("its negated must be True, or a list of categories by column")
        if self.reader and (self.columns or self.labels):
            raise self.error("columns and labels say how to read a plain table, and this set has a reader")
        self._check_among("metrics", self.metrics, METRICS)
        self._check_among("columns", self.columns, ("premise", "hypothesis", "label", "id"))
        self._check_among("labels", filter(None, self.labels.values()), (*LABELS, NOT_ENTAILMENT))

    def _check_among(self, option: str, given: Iterable[str], known: Sequence[str]) -> None:
        unknown = [name for name in given if name not in known]
        if unknown:
            raise self.error(f"its {option} have {unknown[0]!r}, which is none of {', '.join(known)}")

    def error(self, problem: str) -> InputError:
        return InputError(f"the test set {self.name}: {problem}")

    def check_registration(self, plugin: Path | None) -> None:
        """`nlilab.register` calls this first, with the file that calls it."""
        from nlilab.data.sets.known_sets import check_name_is_free  # which imports this module

        check_name_is_free(self.name, plugin)

    @property
    def shown_title(self) -> str:
        return self.title or self.name

    @property
    def _registered(self) -> "TestSet":
        return self.split_of or self

    @property
    def training_split(self) -> "TestSet | None":
        """Its training files as a set of their own, which is read as any other is."""
        if not self.training_files:
            return None
        return replace(
            self,
            name=self.name + TRAINING_SPLIT,
            title=f"{self.shown_title}'s training split" if self.files else self.title,
            files=self.training_files,
            training_files=(),
            split_of=self,
        )

    @property
    def code(self) -> list[Path]:
        """The plug-in that registers it, and the files that this reads. A built-in set has none."""
        return files_behind(self._registered)

    @property
    def sources(self) -> dict[str, Release | Path]:
        """Each file, by the name that results give it: a release to look for or download, or a user's own."""
        sources: dict[str, Release | Path] = {}
        for file in self.files:
            name, source = self._source(file)
            if name in sources:
                raise self.error(f"two of its files go by the name {name}. Give each once, and by a relative path")
            sources[name] = source
        return sources

    def _source(self, file: SetFile) -> tuple[str, Release | Path]:
        if isinstance(file, RemoteFile):
            file = file.release
        if isinstance(file, Release):
            return file.path, file
        plugin = file_of(self._registered)
        folder = plugin.parent if plugin else Path.cwd()
        path = folder / Path(file).expanduser()
        return public_name(path.relative_to(folder) if path.is_relative_to(folder) else path), path

    @property
    def releases(self) -> dict[str, Release]:
        return {name: source for name, source in self.sources.items() if isinstance(source, Release)}

    def locate(self, place_of: Callable[[str], Path], may_download: bool) -> dict[str, Path]:
        """Each file to read, by name. `place_of` says where a release is, or will be.

        A release that is neither there nor to be downloaded gives way to its stand-in, if that is there.
        """
        files = {}
        for name, source in self.sources.items():
            if isinstance(source, Path):
                if not source.is_file():
                    raise self.error(f"there is no file {source}")
                files[name] = source
                continue
            is_lacking = not may_download and not place_of(name).is_file()
            if is_lacking and source.stand_in and place_of(source.stand_in).is_file():
                files[source.stand_in] = place_of(source.stand_in)
            else:
                files[name] = place_of(name)
        return files
