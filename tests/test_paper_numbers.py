"""Differences by category, the pooled negation score and the table for a paper, against values counted here."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import evidence
import nlilab
from guessing import LABELS
from nlilab.evaluation.negation_pool import POOLED
from nlilab.stats.proportions import holm_corrected

ROWS = 400
SET = pd.DataFrame(
    {
        "premise": [f"Premise {row}." for row in range(ROWS)],
        "hypothesis": [f"Claim {row}." for row in range(ROWS)],
        "label": [LABELS[row % 3] for row in range(ROWS)],
        "topic": np.repeat(["law", "sport", "food", "rare"], [150, 140, 100, 10]),
    }
)


def answers(is_right):
    return [LABELS[(row + (not right)) % 3] for row, right in enumerate(is_right)]


def test_holms_correction_of_a_textbook_example():
    corrected = holm_corrected({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005, "e": 0.6})
    assert corrected == pytest.approx({"d": 0.025, "a": 0.04, "c": 0.09, "b": 0.09, "e": 0.6})


def test_differences_by_category_are_mcnemars_with_holms_correction():
    rng = np.random.default_rng(0)
    first = rng.random(ROWS) < np.where(SET["topic"] == "law", 0.95, 0.7)
    second = rng.random(ROWS) < 0.65
    result = nlilab.evaluate({"A": answers(first), "B": answers(second)}, SET, "topic")
    found = result.tables["category_differences"].set_index("category")
    expected = {}
    for topic in ("law", "sport", "food"):
        rows = (SET["topic"] == topic).to_numpy()
        only_first, only_second = int((first & ~second)[rows].sum()), int((second & ~first)[rows].sum())
        assert tuple(found.loc[topic, ["only_model", "only_other"]]) == (only_first, only_second)
        assert found.loc[topic, "value"] == pytest.approx(100 * (first[rows].mean() - second[rows].mean()))
        expected[topic] = chisquare([only_first + 1, only_second + 1]).pvalue
    assert dict(found["p"].dropna()) == pytest.approx(expected, rel=0.05)
    assert dict(found["p_corrected"].dropna()) == pytest.approx(holm_corrected(expected), rel=0.05)
    assert list(found.index[found["clear"]]) == ["law"]


def test_the_pooled_score_counts_each_negated_example_once(real_data):
    def by_length(premise, hypothesis):
        return LABELS[len(premise + hypothesis) % 3]

    result = nlilab.evaluate(by_length, ["monli", "scone", "nan_nli", "base"], data_dir=real_data)
    rows = result.tables["predictions"]
    of_scone = (rows["dataset"] == "scone") & (rows["condition"] != "no_negation")
    shared = (rows["part"] == "nmonli_test") & rows["premise"].isin(rows.loc[of_scone, "premise"])
    negated = rows[of_scone | (rows["dataset"] == "nan_nli") | (rows["part"] == "nmonli_test") & ~shared]
    table = result.tables["negation_accuracy"].set_index("dataset")
    assert shared.sum() == 200
    assert dict(table["examples"]) == {POOLED: len(negated), "monli": 200, "scone": 1000, "nan_nli": 258}
    assert table.loc[POOLED, "value"] == pytest.approx(100 * negated["right"].mean())
    evidence.check_result(result)


def test_a_model_is_weak_on_negated_examples_by_its_score_on_those(real_data):
    sets = ["xnli_negation", "nan_nli"]
    rows = nlilab.evaluate(lambda premise, hypothesis: "neutral", sets, data_dir=real_data).tables["predictions"]
    is_negated = rows["version"].eq("Orig") | rows["dataset"].eq("nan_nli")
    wrong = rows["label"].map(dict(zip(LABELS, np.roll(LABELS, 1), strict=True)))
    given = rows[["dataset", "id"]]
    models = {
        "With": given.assign(predicted=rows["label"].where(is_negated, wrong)),
        "Without": given.assign(predicted=rows["label"].where(~is_negated, wrong)),
    }
    table = nlilab.evaluate(models, sets, data_dir=real_data).tables["negation_accuracy"]
    assert len(table) == 6
    assert list(table["caveats"].str.contains("weak model", case=False)) == list(table["model"] == "Without")


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """On the first set two models share the lead. On the others, all are alike."""
    rng = np.random.default_rng(0)
    skills = {"owner/a_model-with-a-long-name": 0.9, "B & C": 0.9, "Third 100%": 0.6, "Fourth": 0.6}
    first = {name: answers(rng.random(ROWS) < skill) for name, skill in skills.items()}

    def model(name):
        def predict(premise, hypothesis):
            row = int(re.search(r"\d+", hypothesis)[0]) if premise.startswith(("Premise", "Other")) else 0
            return first[name if premise.startswith("Premise") else "Fourth"][row]

        return predict

    others = {f"Set {number}": SET.assign(premise=f"Other {number} " + SET["premise"]) for number in range(2, 15)}
    out = tmp_path_factory.mktemp("compared")
    result = nlilab.evaluate({name: model(name) for name in skills}, {"First": SET, **others})
    result.save(out)
    return result, out / "tables"


def test_only_winners_are_bold(compared):
    result, folder = compared
    table = result.tables["paper_table"]
    winners = table[table["winner"]]
    assert list(zip(winners["model"], winners["title"], strict=True)) == [
        ("owner/a_model-with-a-long-name", "First"),
        ("B & C", "First"),
    ]
    bold = re.findall(r"\\textbf\{([\d.]+)\}", (folder / "paper_table.tex").read_text())
    assert bold == [f"{value:.1f}" for value in winners["value"]]
    assert list(table["value"]) == list(result.tables["model_comparison"]["value"])


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_it_fits_a_column_of_an_acl_paper_unshrunk_and_the_long_tables_compile_there(compared, tmp_path):
    _, folder = compared
    (tmp_path / "paper.tex").write_text(
        r"""\documentclass[11pt,twocolumn]{article}\usepackage[T1]{fontenc}\usepackage{times}
        \usepackage[a4paper,margin=2.5cm]{geometry}\setlength\columnsep{0.6cm}
        \usepackage{array,booktabs,graphicx,longtable}\begin{document}
        {\renewcommand\resizebox[3]{\errmessage{shrunk}}\input{paper_table}}
        \input{model_differences}\end{document}"""
    )
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    assert "longtable}{" in (folder / "model_differences.tex").read_text()
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout
