"""Put back the finished results whose rerun was begun and not finished. Stop the workflow first."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from nlilab.reruns.ledger import Ledger

KEPT_RECEIPT = "receipt.json"


def is_whole(results: Path, receipt: Path) -> bool:
    """Whether the receipt is there, and `results` has all its outputs."""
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


def keep(ledger: Ledger, job: str, folder: Path) -> None:
    """Link a finished job's outputs into `folder`. Its receipt comes last, and so shows that they are all there."""
    receipt = ledger.folder / f"{job}.json"
    if is_whole(ledger.results, receipt):
        shutil.rmtree(folder, ignore_errors=True)
        for name in _outputs(receipt):
            _link(ledger.results / name, folder / name)
        _link(receipt, folder / KEPT_RECEIPT)


def put_back(ledger: Ledger, job: str, folder: Path) -> None:
    """Link what `keep` has kept in `folder` into its place again."""
    for name in _outputs(folder / KEPT_RECEIPT):
        _link(folder / name, ledger.results / name)
    _link(folder / KEPT_RECEIPT, ledger.folder / f"{job}.json")


def set_aside(ledger: Ledger, job: str) -> None:
    """Keep a finished job's result until its rerun has finished. Snakemake deletes the outputs before it starts."""
    keep(ledger, job, ledger.spares / job)


def restore(ledger: Ledger) -> list[str]:
    """The names of the jobs that were put back."""
    restored = []
    for kept in sorted(ledger.spares.rglob(KEPT_RECEIPT)):
        job = kept.parent.relative_to(ledger.spares).as_posix()
        if not is_whole(ledger.results, ledger.folder / f"{job}.json"):
            put_back(ledger, job, kept.parent)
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
