"""docs/reproduction.md and the README's headline hold only numbers from the recorded runs."""

import re
import runpy
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml

from nlilab.papers.verdicts import data_claims, neuron_claims
from nlilab.papers.verdicts.measured import Key
from nlilab.papers.verdicts.printed_numbers import read_printed
from nlilab.wiring.config import load_config
from running import ROOT

FOLDER = ROOT / "docs/reproduction"


@pytest.fixture(scope="module")
def writer():
    return SimpleNamespace(**runpy.run_path(str(FOLDER / "write_page.py")))


def test_the_page_is_that_of_the_recorded_runs(writer):
    assert writer.PAGE.read_text(encoding="utf-8") == writer.page(), "run python docs/reproduction/write_page.py"


def test_the_readme_repeats_the_headline(writer):
    headline = writer.page().split("\n## ")[0].split("\n\n", 1)[1].strip()
    assert re.search(r"\d", headline)
    assert headline in (ROOT / "README.md").read_text(encoding="utf-8")


def test_a_number_counts_once_and_a_match_hides_no_other_verdict(writer):
    def run(*verdicts):
        keys = dict.fromkeys(Key._fields, "") | {"item": list("abcd")}
        return pd.DataFrame({**keys, "table": ["1", "1", "2", "2"], "verdict": verdicts})

    first, second = (
        run("matches", "matches", "not run", "not run"),
        run("differs", "not run", "not comparable", "not run"),
    )
    counts = writer.verdict_counts([first, second])
    assert list(counts) == ["matches", "differs", "inconclusive", "not comparable", "not run"]
    assert counts.to_numpy().tolist() == [[1, 1, 0, 0, 0], [0, 0, 0, 1, 1], [1, 1, 0, 1, 1]]


def test_the_page_cannot_quote_a_number_that_was_not_run(writer):
    with pytest.raises(LookupError, match="was not run"):
        writer.read_run(FOLDER / "laptop").cell("nli_accuracy", "anli", "self", "accuracy")


def test_a_ready_checkpoint_stands_beside_the_papers_mnli_model(writer):
    scores = pd.read_csv(FOLDER / "large_mnli/nli_accuracy.tsv", sep="\t", index_col="evaluation")
    value, low, high = scores.loc["diagnostic", ["value", "low", "high"]]
    cell = writer.read_run(FOLDER / "large_mnli").ready_cell("diagnostic", "mcc")
    assert writer.beside(cell) == f"{value:.1f} [{low:.1f}, {high:.1f}] / 49.2"


def test_the_recorded_configs_are_still_valid():
    seeds = [
        load_config(yaml.safe_load(path.read_text()), ROOT / "config/presets").data_study.seeds
        for path in FOLDER.glob("*/config.yaml")
    ]
    assert [1, 2, 3] in seeds


@pytest.mark.parametrize("run", sorted(path.parent.name for path in FOLDER.glob("*/run.json")))
def test_the_recorded_claims_and_notes_are_in_the_present_wording(writer, run):
    recorded = writer.read_run(FOLDER / run)
    statements = {test.claim.statement for claims in (data_claims, neuron_claims) for test in claims.claim_tests({})}
    assert set(recorded.claims["statement"]) == statements
    assert list(recorded.comparison["note"].fillna("")) == list(read_printed()["note"])
