"""The report, in a real Chromium with no network; and Snakemake's own."""

import json
import re
import shutil
from pathlib import Path

import pytest

from nlilab.analyses import declared
from nlilab.declaration import GROUPS
from nlilab.storage import read_table, write_table
from running import jobs, snakemake, succeed
from test_workflow import FIGURES, TABLES

MARKUP = '<img src=x onerror="document.title=1"><b>{{7*7}}</b>&amp;'


def opened(browser, path, width=1200):
    """With every folded part unfolded. It must load nothing but itself, and fit the width."""
    page, requests = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.mark.parametrize("width", [360, 1200])
def test_a_copy_of_the_file_alone_shows_everything_in_order(browser, run, tmp_path, width):
    page = opened(browser, Path(shutil.copy(run.results / "report.html", tmp_path)), width)
    assert page.locator("h2").all_inner_texts() == [
        *("Findings", "What was run", "The papers' claims"),
        *(GROUPS[group].heading for group in ("artifacts", "data_study", "neuron_study", "whole_model")),
        *("Limits", "Provenance"),
    ]
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 300).length") == 1 + len(FIGURES)
    for name in {*TABLES, *FIGURES, "protocols"}:
        assert (
            declared()[re.sub("activations_.*", "activations", name)].caption
            in page.locator(f"#result-{name}").inner_text()
        )
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    assert page.locator(".counts").bounding_box()["width"] < width - 32
    assert "say nothing about the papers" in page.locator(".banner").first.inner_text()
    assert "synthetic data" in page.locator(".claims > li").last.inner_text()


def test_it_shows_the_tables_own_numbers(browser, run):
    page = opened(browser, run.results / "report.html")
    ours = run.table("tables/nli_accuracy").query("dataset == 'base' and evaluation == 'self'")["value"].median()
    printed, shown, _, verdict = page.locator("#result-nli_accuracy .grid tbody td").first.inner_text().splitlines()
    assert (printed, shown, verdict) == ("84.8", f"{ours:.1f}", "not comparable")
    assert page.locator(".grid .printed").count() == len(run.table("tables/comparison"))
    text, pairs = page.inner_text("body"), run.table("tables/pair_examples")
    assert all(sentence in text for sentence in pairs["edited_premise"])
    assert "Capped: scored on 50 of 60 RTE examples. (Transfer to SuperGLUE)" in text
    assert json.loads((run.results / "encoders/data_study/roberta.json").read_text())["revision"] in text


def test_the_example_pairs_that_are_said_to_switch_do(run):
    pairs = run.table("tables/pair_examples").query("kind == 'switched'")
    assert len(pairs)
    assert ((pairs["original"] > 0.5) != (pairs["edited"] > 0.5)).all()


def test_it_is_redrawn_from_some_of_the_tables_and_keeps_text_as_text(browser, run, tmp_path):
    (tables := tmp_path / "out/tables").mkdir(parents=True)
    assert "out has none of the tables" in snakemake(tmp_path, {"redraw": True}, "report")[1]
    for name in ("examples", "word_label_pmi", "pair_examples"):
        for path in run.results.glob(f"tables/{name}.*"):
            shutil.copy(path, tables)
    for name in ("examples", "pair_examples"):
        write_table(path := tables / f"{name}.tsv", read_table(path).assign(hypothesis=MARKUP, caveats=f"a: {MARKUP}"))
    assert jobs(succeed(tmp_path, {"redraw": True}, "report")) == {"write_report": 1, "report": 1}
    page = opened(browser, tmp_path / "out/report.html", 360)
    text = page.inner_text("body")
    assert text.count(MARKUP) > 4
    assert page.locator("img").count() == 0
    assert "They have no verdicts" in text
    assert "0.935" in page.inner_text("#result-word_label_pmi .grid")


def test_report_on_limits_it_to_what_needs_no_model_and_it_shows_a_users_own_data(browser, tmp_path):
    rows = [f"Premise {n}.,<i>{label}</i> {n % 3},{label}" for n in range(30) for label in ("entailment", "neutral")]
    (tmp_path / "mine.csv").write_text("\n".join(["premise,hypothesis,label", *rows]))
    config = {"preset": "laptop", "corpus": "none", "datasets": {"mine": {"train": "mine.csv"}}}
    status, output = snakemake(tmp_path, {**config, "report_on": ["artefacts"]}, "report")
    assert status != 0
    assert "did you mean 'artifacts'" in output
    succeed(tmp_path, {**config, "report_on": ["examples", "text_statistics"]}, "report")
    page = opened(browser, tmp_path / "out/report.html", 360)
    assert "</i>" in page.inner_text("#result-examples")
    assert "synthetic" not in page.inner_text("body").lower()
    assert "mine.csv" in page.inner_text("body")
    assert page.locator("h2").first.inner_text() == "Findings"
    assert "Over the 54 examples of mine" in page.inner_text(".findings")
    assert page.locator(".badge, .grid, #claims, .deviations").count() == 0
    assert "not available" not in page.inner_text("body").lower()
    assert set(read_table(tmp_path / "out/tables/comparison.tsv")["verdict"]) == {"not run"}


@pytest.mark.full
def test_snakemakes_own_report_has_captions_and_categories(run, tmp_path):
    succeed(run.folder, run.config, "--report", tmp_path / "snakemake.html")
    text = " ".join(re.sub(r"\\n", " ", (tmp_path / "snakemake.html").read_text(encoding="utf-8")).split())
    for name in ("claims", "transfer", "neuron_effects", "mediation_positions"):
        one = declared()[name]
        assert all(words.split("'")[0] in text for words in (GROUPS[one.group].heading, one.title, one.caption[:40]))
