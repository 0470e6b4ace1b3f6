"""Whether the files in a data_dir are the releases. It reads them as the run would, which can take a minute."""

from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from nlilab.caveats import unlike_the_release
from nlilab.data.releases import readers
from nlilab.data.releases.catalogue import SPLITS, task_file
from nlilab.data.releases.intake import Intake, ReleasedFile
from nlilab.data.releases.registry import RELEASES
from nlilab.data.sets.set_reader import read_registered
from nlilab.errors import InputError
from nlilab.tasks.task import load_task
from nlilab.wiring import inputs
from nlilab.wiring.grid import Grid


def _readers(grid: Grid) -> dict[str, Callable[[Path], Iterator]]:
    """By release file, for those of the two studies."""
    by_file = {name: getattr(readers, reader) for split in SPLITS.values() for name, reader in split.files.items()}
    for task in grid.tasks:
        by_file |= {task_file(task, part): load_task(task).read for part in ("train", "validation")}
    return by_file


def _of_the_studies(grid: Grid) -> list[str]:
    reader_of = _readers(grid)
    names = [name for name in inputs.release_names(grid) if name in reader_of and (grid.root / name).is_file()]
    files = [
        ReleasedFile(name, grid.root / name, reader_of[name], RELEASES[name].rows, RELEASES[name].contents)
        for name in names
    ]
    intake = Intake(files)
    deque(intake.examples(), maxlen=0)
    return [*intake.shortfalls(), *intake.alterations()]


def _of_test_sets(grid: Grid) -> Iterator[str]:
    for plan in grid.test_sets:
        files = grid.set_files(plan)
        if grid.test_releases(plan) and all(path.is_file() for path in files.values()):
            yield from read_registered(plan.name, files, synthetic=False).record["caveats"]


def check(grid: Grid) -> str:
    faults = unlike_the_release([*_of_the_studies(grid), *_of_test_sets(grid)])
    if faults:
        heading = f"some of the files in {grid.root} are not the releases."
        advice = (
            "Replace them, or remove them and set download_missing=true. A run would go on with them, "
            "but its numbers could not be compared with published ones"
        )
        raise InputError("\n".join([heading, *faults, advice]))
    return f"the files that the config reads from {grid.root} have the releases' numbers of examples"
