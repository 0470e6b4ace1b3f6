"""Accept a change to the code as harmless, so that the results made before it stay current."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from nlilab.errors import InputError
from nlilab.reruns.receipts import Ledger, read_receipt, write_receipt
from nlilab.reruns.releases import is_numbered, released


def accept(results: Path, files: Sequence[str]) -> Counter[str]:
    """How many receipts were amended for each file. Each keeps the digest of the code that really ran."""
    ledger = Ledger(results)
    code, receipts = ledger.code, {path: read_receipt(path) for path in ledger.folder.rglob("*.json")}
    if not receipts:
        raise InputError(f"{results} holds no receipts, so it is not a results folder")
    used = set()
    for receipt in receipts.values():
        used |= {
            *receipt["code"],
            *(code.behind(receipt["step"], receipt["code"]) if is_numbered(code, receipt["step"]) else ()),
        }
    counts = Counter(dict.fromkeys(map(_name, files), 0))
    for name in counts.keys() - used:
        raise InputError(f"no job in {results} imported {name}")
    for path, receipt in receipts.items():
        changed = [
            name for name in counts.keys() & ledger.watched(receipt) if receipt["code"].get(name) != code.digest(name)
        ]
        for name in changed:
            receipt.setdefault("ran_with", {}).setdefault(name, receipt["code"].get(name))
        if changed:
            # The new version may import files that the user has just written.
            added = code.imported_by(changed) - receipt["code"].keys() - released().keys()
            receipt["code"] |= {name: code.digest(name) for name in [*changed, *sorted(added)]}
            write_receipt(path, receipt)
            counts.update(changed)
    return counts


def _name(file: str) -> str:
    """As receipts have it, wherever the package lies."""
    path = Path(file)
    if path.parent.name == "scripts" or "nlilab" not in path.parts:
        return path.name
    return "/".join(path.parts[-1 - path.parts[::-1].index("nlilab") :])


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
