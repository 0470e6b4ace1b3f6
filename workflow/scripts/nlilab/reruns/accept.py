"""Accept a change to the code as harmless, so that the results made before it stay current."""

import argparse
import ast
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from nlilab.errors import InputError
from nlilab.reruns.code import BOOKKEEPING, SCRIPTS, current_digest
from nlilab.reruns.receipts import write


def accept(results: Path, files: Sequence[str]) -> Counter[str]:
    """How many receipts were amended for each file. Each keeps the digest of the code that really ran."""
    receipts = {path: json.loads(path.read_bytes()) for path in (results / "receipts").rglob("*.json")}
    if not receipts:
        raise InputError(f"{results} holds no receipts, so it is not a results folder")
    counts = Counter(dict.fromkeys(map(_name, files), 0))
    for name in counts:
        if not any(name in receipt["code"] for receipt in receipts.values()):
            raise InputError(f"no job in {results} imported {name}")
    for path, receipt in receipts.items():
        changed = [name for name in counts if name in receipt["code"] and receipt["code"][name] != current_digest(name)]
        for name in changed:
            receipt.setdefault("ran_with", {}).setdefault(name, receipt["code"][name])
            receipt["code"][name] = current_digest(name)
        if changed:
            # The new version may import files that the old one did not.
            for name in _imports(changed) - receipt["code"].keys():
                receipt["code"][name] = current_digest(name)
            write(path, receipt)
            counts.update(changed)
    return counts


def _name(file: str) -> str:
    path = Path(file).resolve()
    return path.relative_to(SCRIPTS).as_posix() if path.is_relative_to(SCRIPTS) else file


def _imports(names: Sequence[str]) -> set[str]:
    """These files, and those of ours that their import statements lead to."""
    found, waiting = set(), list(names)
    while waiting:
        name = waiting.pop()
        if name not in found and (SCRIPTS / name).is_file() and not name.startswith(BOOKKEEPING):
            found.add(name)
            for node in ast.walk(ast.parse((SCRIPTS / name).read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    package = [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
                    modules = [*package, *(".".join([*package, alias.name]) for alias in node.names)]
                    waiting += [module.replace(".", "/") + ".py" for module in modules]
    return found


def main() -> None:
    parser = argparse.ArgumentParser("python -m nlilab.reruns.accept", description=__doc__)
    parser.add_argument("results", type=Path, help="the results folder")
    parser.add_argument("files", nargs="+", help="the edited files: paths, or names as a dry run prints them")
    arguments = parser.parse_args()
    try:
        for name, count in accept(arguments.results, arguments.files).items():
            print(f"{name}: accepted for {count} jobs")
    except InputError as error:
        parser.exit(1, f"Error: {error}\n")


if __name__ == "__main__":
    main()
