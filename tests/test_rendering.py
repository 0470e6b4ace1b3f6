import math
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from nlilab import caveats
from nlilab.papers.results import nli_accuracy, transfer
from nlilab.reporting import latex, markdown
from nlilab.reporting.table import Cell, Section, Table, annotate, headings
from nlilab.stats.run_rows import COLLAPSED

AWKWARD = r"[1] 5% of $2 & #3_a {b} \c ~d^ <i>e</i> | *f* `g` &amp; [h](i) -- " + '"j"'


def single(*texts):
    return Table("Caption", headings("Text"), "l", [Section(None, [[Cell(text)] for text in texts])])


def texts(table):
    return [[cell.text + "".join(cell.marks) for cell in row] for row in [table.header, *table.rows]]


def test_text_stays_text_in_markdown():
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown.render(single(AWKWARD, "a\nb")))
    inline = [[(child.type, child.content) for child in token.children] for token in tokens if token.type == "inline"]
    assert inline[-2:] == [[("text", AWKWARD)], [("text", "a b")]]


def pdflatex(path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    return subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")


@pytest.mark.full
def test_any_text_compiles_alone_and_inside_a_paper(tmp_path):
    every = [chr(code) for code in [*range(0x500), *range(0x2000, 0x2200), 0x4E2D, 0x1F600]]
    table = single(AWKWARD, "* a", *("".join(every[start : start + 40]) for start in range(0, len(every), 40)))
    (tmp_path / "table.tex").write_text(latex.render(table, "a_name"), encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{array,booktabs,graphicx}"
        r"\begin{document}\input{table}\typeout{still going}\end{document}"
    )
    alone, inside = pdflatex(tmp_path / "table.tex"), pdflatex(tmp_path / "paper.tex")
    assert alone.returncode == 0, alone.stdout
    assert inside.returncode == 0, inside.stdout
    assert "still going" in inside.stdout


def test_latex_escapes():
    assert latex.escape("5% & a_b -- caf\u00e9 \u4e2d") == "5\\% \\& a\\_b -{}- caf\u00e9 {[}U+4E2D{]}"


def test_a_caveat_is_marked_on_the_widest_part_that_it_covers():
    def cell(*more):
        return Cell("0", [caveats.SYNTHETIC, "capped: all.", *more])

    rows = [
        [Cell("x"), cell("column.", "row."), cell("row.")],
        [Cell("y"), cell("column.", COLLAPSED), cell("one.")],
    ]
    table = annotate(Table("", headings("", "A", "B"), "lrr", [Section(None, rows)]), ["z: no file"])
    assert texts(table) == [["", "Aa", "B"], ["xb", "0", "0"], ["y", "0\N{DAGGER}", "0c"]]
    assert [table.footnotes[mark] for mark in "abc"] == ["Column.", "Row.", "One."]
    assert table.notes == ["Capped: all.", "Not available: z: no file."]
    assert all(caveats.SYNTHETIC in text for text in (markdown.render(table), latex.render(table, "t")))


def runs(rows, columns):
    settings = {"epochs": 4, "max_length": 128, "length_rule": "total", "selection": "final"}
    shared = {"encoder": "e", "final_value": 0, "collapsed": False, "caveats": "none", **settings}
    return pd.DataFrame(rows, columns=["dataset", "seed", *columns]).assign(**shared)


def test_transfer_cells_are_medians_and_the_average_is_a_mean_that_shows_a_collapse():
    values = {("cb", "f1"): [10, 20, 60], ("cb", "accuracy"): [30, 40, 80], ("rte", "accuracy"): [80, 50, 110]}
    rows = [("base", seed, *key, value) for key, by_seed in values.items() for seed, value in enumerate(by_seed)]
    tidy = runs(rows, ["task", "metric", "value"])
    tidy.loc[7, "caveats"] = COLLAPSED
    table = annotate(transfer.layout(tidy, {"datasets": ["base", "anli"], "tasks": ["cb", "rte", "wic"]}), [])
    # The restarts' overall scores are 50, 40 and 90.
    assert texts(table)[1:] == [
        ["BASE", "60.0 (26.5)\N{DAGGER}", "20.0/40.0", "80.0\N{DAGGER}", "not available"],
        ["ANLI", "not available"],
    ]
    assert any("only 2 of SuperGLUE's 8 tasks" in note for note in table.notes)


def test_transfer_has_its_intervals_under_its_scores_and_in_its_finding():
    rows = [("base", 1, "cb", "f1", 50, 39.9, 60.1), ("base", 1, "cb", "accuracy", 70, 65, 75)]
    rows += [("base", 1, "rte", "accuracy", 80, math.nan, math.nan)]
    columns = ["task", "metric", "value", "median_low", "median_high"]
    tidy = runs(rows, columns).assign(overall_low=61.24, overall_high=77.77)
    table = annotate(transfer.layout(tidy, {"datasets": ["base"], "tasks": ["cb", "rte", "wic"]}), [])
    assert [cell.replace("\N{EN DASH}", "-") for cell in texts(table)[-1]] == [
        "95% interval",
        "61.2-77.8",
        "39-61/65-75",
        "-",
        "",
    ]
    assert any("leaves out the variance between restarts" in note for note in table.notes)
    (finding,) = transfer.findings(tidy)
    assert finding.text.endswith("70.0 on 2 of SuperGLUE's 8 tasks (95% interval 61.2 to 77.8, for this one restart).")
    assert finding.interval == (61.24, 77.77)


def test_two_class_rows_come_last():
    rows = [
        ("contrast", 1, "self", "two_class_accuracy", 1),
        ("mnli", 1, "self", "accuracy", 2),
        ("mnli", 1, "self", "two_class_accuracy", 3),
        ("mnli", 1, "diagnostic", "mcc", -0.01),
    ]
    plan = {"datasets": ["contrast", "mnli"], "evaluations": ["self", "diagnostic"]}
    tidy = runs(rows, ["evaluation", "metric", "value"]).assign(median_low=-1, median_high=4, majority=50)
    assert texts(nli_accuracy.layout(tidy, plan))[1:] == [
        ["MNLI", "2.0 [-1.0, 4.0]", "50.0", "0.0 [-1.0, 4.0]"],
        ["MNLI (two-class)", "3.0 [-1.0, 4.0]", "50.0", "\N{EN DASH}"],
        ["CONTRAST (two-class)", "1.0 [-1.0, 4.0]", "50.0", "\N{EN DASH}"],
    ]
