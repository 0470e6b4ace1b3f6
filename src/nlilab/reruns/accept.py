"""Accept a change to the code as harmless, so that the results made before it stay current."""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from nlilab.errors import InputError
from nlilab.reruns.code import Code
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.receipts import Receipt, read_receipt, write_receipt
from nlilab.reruns.releases import released


def _name(file: str) -> str:
    """As receipts have it, wherever the package lies."""
    path = Path(file)
    if path.parent.name == "scripts" or "nlilab" not in path.parts:
        return path.name
    start = max(place for place, part in enumerate(path.parts) if part == "nlilab")
    return "/".join(path.parts[start:])


def _files_behind(receipts: Iterable[Receipt], code: Code) -> set[str]:
    """Those that the jobs ran, or would run now."""
    files: set[str] = set()
    for receipt in receipts:
        files.update(receipt["code"])
        if code.is_numbered(receipt["step"]):
            files |= code.behind(receipt["step"], receipt["code"])
    return files


def _amend(receipt: Receipt, changed: Sequence[str], code: Code) -> None:
    ran_with = receipt.setdefault("ran_with", {})
    for name in changed:
        ran_with.setdefault(name, receipt["code"].get(name))
    # The new version may import files that the user has just written.
    added = [name for name in code.imported_by(changed) if name not in receipt["code"] and name not in released()]
    receipt["code"] |= {name: code.digest(name) for name in [*changed, *sorted(added)]}


def accept(results: Path, files: Sequence[str]) -> Counter[str]:
    """How many receipts were amended for each file. Each keeps the digest of the code that really ran."""
    ledger = Ledger(results)
    receipts = {path: read_receipt(path) for path in ledger.folder.rglob("*.json")}
    if not receipts:
        raise InputError(f"{results} holds no receipts, so it is not a results folder")
    counts = Counter(dict.fromkeys(map(_name, files), 0))
    unknown = counts.keys() - _files_behind(receipts.values(), ledger.code)
    if unknown:
        raise InputError(f"no job in {results} imported {min(unknown)}")
    for path, receipt in receipts.items():
        changed = [name for name in ledger.changed_files(receipt) if name in counts]
        if changed:
            _amend(receipt, changed, ledger.code)
            write_receipt(path, receipt)
            counts.update(changed)
    return counts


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
