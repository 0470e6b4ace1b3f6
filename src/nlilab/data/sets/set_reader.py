"""Read a registered test set from its files, and check each of its rows."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from nlilab import caveats
from nlilab.caveats import Kind
from nlilab.data.releases.descriptions import LABELS, NOT_ENTAILMENT, Release
from nlilab.data.releases.intake import Intake, ReleasedFile
from nlilab.data.releases.registry import SYNTHETIC_MARKER
from nlilab.data.sets.declared_set import SetRow, TestSet
from nlilab.data.sets.evaluation_sets import EvaluationSet, with_classes, without_row_numbers
from nlilab.data.sets.known_sets import find_set
from nlilab.data.tables.cells import category
from nlilab.data.tables.opened_table import Opened, open_file
from nlilab.data.tables.reading import Reading
from nlilab.data.tables.worker_ids import with_pseudonyms
from nlilab.errors import InputError
from nlilab.examples import Category, EvaluationExample
from nlilab.records import SetRecord
from nlilab.scripts import exit_as_an_error
from nlilab.storage import examples_checksum, write_record

PathLike = str | os.PathLike[str]
_NOT_COLUMNS = ("id", "premise", "hypothesis", "label", "classes", "group")


def _declared(name: str) -> TestSet:
    declared = find_set(name)
    if declared is None:
        raise InputError(f"there is no registered set {name!r}")
    return declared


def _text(row: SetRow, key: str) -> str:
    if key not in row:
        raise InputError(f"it has no {key}; its keys are {', '.join(map(str, row))}")
    text = row[key]
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"its {key} should be text, not {text!r:.60}")
    return text


def _identifier(row: SetRow, key: str) -> str:
    """Empty if the row has none. pandas gives NaN for an empty cell, which must not become a group called nan."""
    value = row.get(key)
    if isinstance(value, list | dict):
        raise InputError(f"its {key} should be text or a number, not {value!r:.60}")
    return value if isinstance(value, str) else str(category(value))


def _column(value: object) -> Category:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return [item if isinstance(item, str) else str(category(item)) for item in value]
    return category(value)


def _checked(row: object, default_id: str, default_classes: int | None) -> EvaluationExample:
    if not isinstance(row, Mapping):
        raise InputError(f"it should be a dict with a premise, a hypothesis and a label, not {row!r:.60}")
    label = row.get("label")
    if label not in (*LABELS, NOT_ENTAILMENT):
        raise InputError(f"its label is {label!r:.60}; expected one of {', '.join(LABELS)} or {NOT_ENTAILMENT}")
    example: EvaluationExample = {
        "id": _identifier(row, "id") or default_id,
        "premise": _text(row, "premise"),
        "hypothesis": _text(row, "hypothesis"),
        "label": str(label),
    }
    if "classes" in row:
        allowed = (2,) if label == NOT_ENTAILMENT or default_classes == 2 else (2, 3)
        if row["classes"] not in allowed:
            raise InputError(f"its classes should be {' or '.join(map(str, allowed))}, not {row['classes']!r:.60}")
        example["classes"] = 2 if row["classes"] == 2 else 3
    elif default_classes:
        example["classes"] = default_classes
    group = _identifier(row, "group")
    if group:
        example["group"] = group
    example["columns"] = {str(key): _column(value) for key, value in row.items() if key not in _NOT_COLUMNS}
    return example


class _FileReader:
    """Reads each of a set's files, with the set's own reader or else as a plain table."""

    def __init__(self, declared: TestSet) -> None:
        self._declared = declared
        self.tables: list[Opened] = []

    def examples(self, name: str, path: Path) -> Iterator[EvaluationExample]:
        # Numbers start afresh in each file, and saved predictions are matched by id.
        id_prefix = f"{name}/" if len(self._declared.files) > 1 else ""
        if self._declared.reader:
            return self._by_reader(self._declared.reader, path, id_prefix)
        return self._as_table(name, path, id_prefix)

    def _by_reader(
        self, reader: Callable[[Path], Iterable[SetRow]], path: Path, id_prefix: str
    ) -> Iterator[EvaluationExample]:
        with exit_as_an_error(f"the reader of {self._declared.name}"):
            rows = reader(path)
            if not isinstance(rows, Iterable):
                raise self._declared.error(f"its reader should yield rows, but returned {rows!r:.60}")
            for number, row in enumerate(rows, 1):
                try:
                    example = _checked(row, f"{id_prefix}{number}", self._declared.classes)
                except InputError as error:
                    raise self._declared.error(f"row {number} that its reader gives for {path}: {error}") from None
                yield example

    def _as_table(self, name: str, path: Path, id_prefix: str) -> Iterator[EvaluationExample]:
        declared = self._declared
        labels = {str(written): label for written, label in declared.labels.items()}
        reading = Reading(declared.name, columns=declared.columns, labels=labels, keeps_others=True)
        table = open_file(path, reading, name if id_prefix else declared.shown_title, file_name=name)
        self.tables.append(table)
        has_ids = "id" in table.contents.taken["columns"]
        for example in without_row_numbers(table.contents.examples):
            yield example if has_ids else {**example, "id": id_prefix + example["id"]}


def _released_file(
    name: str, path: Path, release: Release | None, reader: _FileReader
) -> ReleasedFile[EvaluationExample]:
    read = partial(reader.examples, name)
    if release is None:
        return ReleasedFile(name, path, read)
    # Without a digest of its examples, only the checksum can tell whether a copy in a data_dir is the release.
    checksum = None if release.contents or release.member else release.download.sha256
    return ReleasedFile(name, path, read, release.rows or None, release.contents, checksum)


def _check_categories(declared: TestSet, examples: Sequence[EvaluationExample]) -> None:
    columns = dict.fromkeys(["label", *(column for example in examples for column in example["columns"])])
    unknown = [column for column in (*declared.categories, *declared.meanings) if column not in columns]
    if unknown:
        raise declared.error(
            f"no row has the column {unknown[0]!r}, for its categories. They have {', '.join(columns)}"
        )


def read_registered(name: str, files: Mapping[str, Path], synthetic: bool) -> EvaluationSet:
    """`files` are as `TestSet.locate` gives them. `synthetic` says that the releases at hand are the demo's."""
    declared = _declared(name)
    title = declared.shown_title
    stand_ins = {release.stand_in: release for release in declared.releases.values() if release.stand_in}
    releases = declared.releases | stand_ins
    reader = _FileReader(declared)
    intake = Intake([_released_file(file, path, releases.get(file), reader) for file, path in files.items()])
    examples, notes = with_classes(title, with_pseudonyms(list(intake.examples())), declared.classes)
    _check_categories(declared, examples)

    file_records = intake.file_records()
    for table in reader.tables:
        file_records[table.contents.file]["taken"] = table.file_record["taken"]
        notes += table.caveats
    stood_in = [file for file in files if file in stand_ins]
    if stood_in:
        wording = f"{stood_in[0]} stands in for {title}. Its scores can't be compared with published ones."
        about_files = [Kind.STAND_IN.says(wording)]
        title = f"{title} stand-in"
    elif synthetic and releases:
        about_files = [caveats.SYNTHETIC]
    else:
        about_files = [*intake.shortfalls(), *intake.alterations()]
    record = SetRecord(
        title=title,
        rows=len(examples),
        sha256=examples_checksum(examples),
        files=file_records,
        caveats=list(dict.fromkeys([*about_files, *notes])),
        registered=True,
    )
    return EvaluationSet(record, examples)


@contextmanager
def obtained_files(
    name: str, *, data_dir: PathLike | None, download_missing: bool, cache_dir: PathLike, mirror: str | None
) -> Iterator[tuple[dict[str, Path], bool]]:
    """Find or download the set's files in this process. Yields what `read_registered` takes after the name."""
    declared = _declared(name)
    root = Path(data_dir).expanduser() if data_dir else None
    if root and not root.is_dir():
        raise InputError(f"data_dir {root} is not a folder")
    may_download = download_missing or root is None

    def in_data_dir(file: str) -> Path | None:
        return root / file if root and (root / file).is_file() else None

    with tempfile.TemporaryDirectory() as scratch:
        files = declared.locate(lambda file: in_data_dir(file) or Path(scratch, file), may_download)
        for file, path in files.items():
            if path.is_file():
                continue
            if not may_download:
                advice = "Add it, or set download_missing"
                raise InputError(f"{declared.shown_title} needs {file}, which {root} lacks. {advice}")
            _download(declared.releases[file], path, Path(cache_dir).expanduser(), mirror)
        synthetic = any(map(in_data_dir, files)) and in_data_dir(SYNTHETIC_MARKER) is not None
        yield files, synthetic


def _download(release: Release, path: Path, cache_dir: Path, mirror: str | None) -> None:
    from nlilab.data.releases.download import obtain  # slow to import

    path.parent.mkdir(parents=True, exist_ok=True)
    write_record(f"{path}.origin.json", obtain(release, path, cache_dir, mirror))
