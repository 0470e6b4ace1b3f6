"""Put back the finished results whose rerun was begun and not finished. Stop the workflow first."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from nlilab.reruns.ledger import Ledger

_RECEIPT = "receipt.json"


def _is_whole(results: Path, receipt: Path) -> bool:
    return receipt.is_file() and all((results / name).exists() for name in _outputs(receipt))


def _outputs(receipt: Path) -> list[str]:
    return list(json.loads(receipt.read_bytes())["outputs"])


def _link(source: Path, target: Path) -> None:
    """A second name for a file or a folder's files, which takes no space."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir():
        shutil.rmtree(target)
    if source.is_dir():
        shutil.copytree(source, target, copy_function=os.link)
    else:
        target.unlink(missing_ok=True)
        target.hardlink_to(source)


def set_aside(ledger: Ledger, job: str) -> None:
    """Keep a finished job's result until its rerun has finished. Snakemake deletes the outputs before it starts."""
    receipt = ledger.folder / f"{job}.json"
    spare = ledger.spares / job
    if _is_whole(ledger.results, receipt):
        shutil.rmtree(spare, ignore_errors=True)
        for name in _outputs(receipt):
            _link(ledger.results / name, spare / name)
        _link(receipt, spare / _RECEIPT)


def restore(ledger: Ledger) -> list[str]:
    """The names of the jobs that were put back."""
    restored = []
    for kept in sorted(ledger.spares.rglob(_RECEIPT)):
        job = kept.parent.relative_to(ledger.spares).as_posix()
        receipt = ledger.folder / f"{job}.json"
        if not _is_whole(ledger.results, receipt):
            for name in _outputs(kept):
                _link(kept.parent / name, ledger.results / name)
            _link(kept, receipt)
            restored.append(job)
        shutil.rmtree(kept.parent)
    return restored


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m nlilab.reruns.restore", description=__doc__)
    parser.add_argument("results_dir", type=Path)
    ledger = Ledger(parser.parse_args().results_dir)
    if not ledger.folder.is_dir():
        sys.exit(f"Error: {ledger.results} is not a results folder: it has no receipts")
    print("\n".join(f"Put back {job}" for job in restore(ledger)) or "No rerun was left unfinished.")


if __name__ == "__main__":
    main()
