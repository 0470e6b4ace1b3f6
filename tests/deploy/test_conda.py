"""The demo in conda environments, started from a Python without the scientific packages."""

import json
import subprocess

import pandas as pd

from running import ROOT
from test_workflow import assert_holds_every_result


def test_the_demo_runs_under_conda_with_the_pattern_conjugator(bare_python, with_conda, tmp_path):
    for package in ("numpy", "pandas", "torch", "nltk", "nlilab"):
        assert subprocess.run([bare_python, "-c", f"import {package}"], capture_output=True).returncode
    config = ["--config", "neuron_study={conjugator: pattern}"]
    line = [bare_python, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "all", "--resources", "gpu=1"]
    subprocess.run([*line, *config, *with_conda], cwd=tmp_path, check=True)

    results = tmp_path / "results/demo"
    assert_holds_every_result(results)
    assert json.loads((results / "pairs/negation.all.json").read_text())["conjugator"] == "pattern"
    assert pd.read_csv(results / "pairs/negation.tsv", sep="\t")["edited_premise"].str.contains("did not").any()


def test_a_users_workbook_is_read_under_conda(bare_python, with_conda, tmp_path):
    rows = [(f"Premise {n}.", f"It is {label}.", label) for n in range(30) for label in ("entailment", "neutral")]
    pd.DataFrame(rows, columns=["Premise", "Hypothesis", "Label"]).to_excel(tmp_path / "mine.xlsx", index=False)
    config = ["--config", "corpus=none", "datasets={mine: {train: mine.xlsx}}"]
    line = [bare_python, "-m", "snakemake", "text_statistics", "-s", ROOT / "Snakefile", "--cores", "2"]
    subprocess.run([*line, *config, *with_conda], cwd=tmp_path, check=True)
    assert set(pd.read_csv(tmp_path / "results/demo/tables/text_statistics.tsv", sep="\t")["dataset"]) == {"mine"}
