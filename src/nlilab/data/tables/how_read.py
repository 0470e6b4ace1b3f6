"""Say which columns and labels were taken from a user's table, so that a wrong guess shows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from nlilab.privacy import shortest_endings
from nlilab.records import FileRecord, Taken
from nlilab.wording import counted

_TOLD_TOGETHER = 3
"""So many files that have the same columns share one line."""


def compared(taken: Taken) -> tuple[str, str]:
    """Two columns that should differ: a text and its edit, or else the premise and the hypothesis."""
    for role in ("premise", "hypothesis", "text"):
        if f"edited_{role}" in taken["columns"]:
            return role, f"edited_{role}"
    return "premise", "hypothesis"


def _label_and_source(label: str, spellings: Mapping[str, int]) -> str:
    count = sum(spellings.values())
    if list(spellings) == [label]:
        return f"{label} ({count:,})"
    return f"{label} from {' or '.join(map(repr, spellings))} ({count:,})"


def how_read(name: str, file: FileRecord) -> str:
    """Of one table, in a few sentences."""
    taken = file["taken"]
    sheet = f", sheet {taken['sheet']!r}" if "sheet" in taken else ""
    sentences = [f"Read {counted(file['rows'], 'row')} of {name}{sheet}."]
    if taken["columns"]:
        columns = (f"{role} from {column!r}" for role, column in taken["columns"].items())
        sentences.append(f"Columns: {', '.join(columns)}.")
    if taken["labels"]:
        labels = (_label_and_source(label, spellings) for label, spellings in taken["labels"].items())
        sentences.append(f"Labels: {', '.join(labels)}.")
    if taken.get("identical"):
        first, second = compared(taken)
        sentences.append(f"In {taken['identical']:,} of them the {first} and the {second} are identical.")
    return " ".join(sentences)


def _as_one_file(files: Sequence[FileRecord]) -> FileRecord:
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        for label, counts in file["taken"]["labels"].items():
            spellings[label].update(counts)
    taken: Taken = {
        **files[0]["taken"],
        "labels": {label: dict(counts) for label, counts in spellings.items()},
        "identical": sum(file["taken"].get("identical", 0) for file in files),
    }
    return {**files[0], "rows": sum(file["rows"] for file in files), "taken": taken}


def readings(files: Mapping[str, FileRecord]) -> list[str]:
    """`how_read` for each of a set's files that is a user's table."""
    alike = defaultdict(list)
    for name, file in files.items():
        if "taken" in file:
            alike[tuple(file["taken"]["columns"].items()), file["taken"].get("sheet")].append(name)
    endings = shortest_endings(files)
    lines = []
    for names in alike.values():
        if len(names) < _TOLD_TOGETHER:
            lines += [how_read(name, files[name]) for name in names]
        else:
            subject = f"{len(names)} files, from {endings[names[0]]} to {endings[names[-1]]}"
            lines.append(how_read(subject, _as_one_file([files[name] for name in names])))
    return lines
