"""Keep what docs/reproduction.md needs from a finished run: its verdicts, its main figures and what it cost."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd

from nlilab.reporting.page import provenance
from nlilab.storage import read_record

TABLES = ("comparison", "claims")
FIGURES = ("neuron_effects",)
PACKAGES = ("torch", "transformers")


def job_minutes(results: Path) -> dict[str, float]:
    """By stage, over all of each job's attempts."""
    stages = sorted(folder for folder in results.glob("timings/*") if folder.is_dir())
    minutes = {}
    for stage in stages:
        seconds = sum(pd.read_csv(path, sep="\t")["s"].sum() for path in stage.rglob("*.tsv"))
        minutes[stage.name] = round(float(seconds) / 60, 1)
    return minutes


def describe(results: Path, tables: list[str]) -> dict[str, object]:
    made = provenance([read_record(results / f"tables/{name}.json") for name in tables])
    commit = subprocess.check_output(["git", "-C", results, "rev-parse", "--short", "HEAD"], text=True)
    return {
        "commit": commit.strip(),
        "encoders": dict(made.encoders),
        "versions": {name: ", ".join(made.versions[name]) for name in PACKAGES if name in made.versions},
        "job_minutes": job_minutes(results),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="the run's config.yaml, in the folder that is to hold the record")
    parser.add_argument("results", type=Path, help="its results folder, inside the clone that ran it")
    parser.add_argument("--options", required=True, help="Snakemake's options, such as '--cores 2'")
    parser.add_argument("--machine", required=True, help="in words")
    parser.add_argument("--minutes", required=True, type=int, help="by the clock")
    parser.add_argument("--table", nargs="+", default=[], help="other tables that the page quotes")
    given = parser.parse_args()

    folder = given.config.parent
    tables = [*TABLES, *given.table]
    about = {"options": given.options, "machine": given.machine, "minutes": given.minutes}
    about |= describe(given.results, tables)
    (folder / "run.json").write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")
    for name in tables:
        shutil.copy(given.results / f"tables/{name}.tsv", folder)
    for name in FIGURES:
        figure = given.results / f"figures/{name}.png"
        if figure.exists():
            shutil.copy(figure, folder)


if __name__ == "__main__":
    main()
