"""A result that a user adds from their own project, in one file."""

import re
import runpy
from typing import get_args

import pytest

import nlilab
import planted
import running
from crowds import crowd
from evidence import check_folder, check_result
from guessing import guesser, labelled_set
from nlilab import InputError, plugins
from nlilab.declaration import NeedName
from nlilab.storage import read_table
from nlilab.wiring.needs import NEEDS
from planning import dry_run, plan
from running import ROOT, append, jobs_by_table, succeed

DOCS = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
PLUGIN = DOCS.split("## A table or a figure")[1].split("```python\n")[1].split("```")[0]
FINDING = "The commonest label of train.csv is neutral, with 100 examples."
FIGURE = """
import pandas as pd
import nlilab

def compute(outputs, **settings):
    return pd.DataFrame({"items": [len(list(outputs))], "settings": repr(settings), "caveats": "none"})

def draw(tidy, style):
    figure = style.figure(2)
    figure.subplots().bar([0], tidy["items"])
    return figure

nlilab.register(
    nlilab.Analysis(
        name="items", title="Items", question="How many?", caption="A bar.", compute=compute, draw=draw,
        finding=lambda rows: f"There are {rows['items'].iloc[0]} items.", %s
    )
)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "_REGISTRATIONS", [])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "label_counts.py").write_text(PLUGIN)
    rows = crowd(300)
    rows.drop(rows.index[rows["label"] != "neutral"][:20]).to_csv("train.csv", index=False)
    return tmp_path


def test_in_python_importing_it_is_enough_and_it_can_be_run_again():
    runpy.run_path("label_counts.py")
    runpy.run_path("label_counts.py")
    result = nlilab.audit("train.csv")
    assert list(result.tables["label_counts"]["examples"]) == [100, 90, 90]
    assert result.findings.count(FINDING) == 1
    assert "label_counts" in check_result(result)


def test_in_a_command(project):
    status, output = running.nlilab(project, "audit", "train.csv", "--plugin", "label_counts.py", "--out", "audited")
    assert (status, FINDING in output) == (0, True), output
    assert "| neutral | 100 |" in (project / "audited/tables/label_counts.md").read_text()
    assert "by always giving its commonest label" in (project / "audited/report.html").read_text()


def test_a_figure_of_evaluate_with_a_setting_and_a_plain_sentence(project):
    (project / "items.py").write_text(FIGURE % 'group="evaluation", needs=("scorings",), settings=("max_examples",)')
    table = labelled_set()
    result = nlilab.evaluate({"guess": guesser(table, 3, seed=0)[1]}, sets=table, max_examples=9000, plugins="items.py")
    assert list(result.tables["items"]["settings"]) == ["{'max_examples': 9000}"]
    assert "There are 1 items." in result.findings
    assert len(result.figures["items"].axes[0].patches) == 1


@pytest.mark.full
def test_explain_makes_it_beside_its_quick_results_unless_others_are_asked_for(project):
    (project / "items.py").write_text(FIGURE % 'group="neuron_study", needs=("traces",)')
    planted.save(project / "model", [5])
    result = nlilab.explain("model", max_pairs=20, plugins="items.py")
    assert {"items", "negation_switches"} <= result.tables.keys()
    assert "There are 1 items." in result.findings
    assert list(nlilab.explain("model", max_pairs=20, only="negation_switches").tables) == ["negation_switches"]


@pytest.mark.full
def test_in_the_workflow_where_an_edit_remakes_it_and_nothing_else(project):
    config = {
        "plugins": ["label_counts.py"],
        "corpus": "none",
        "datasets": {"mine": {"train": "train.csv"}},
        "data_study": {"datasets": ["mine"]},
        "report_on": ["label_counts", "text_statistics"],
    }
    succeed(project, config, "label_counts", "text_statistics", "report")
    assert "label_counts" in check_folder(project / "out")
    assert "by always giving its commonest label" in (project / "out/report.html").read_text()
    assert jobs_by_table(plan(project, config, "label_counts", "report")) == {}

    append(project / "label_counts.py", "\n# An edit.\n")
    remade = {"tables/label_counts": 1, "render_table": 1, "label_counts": 1, "write_report": 1, "report": 1}
    assert jobs_by_table(plan(project, config, "label_counts", "text_statistics", "report")) == remade
    (project / "label_counts.py").write_text(PLUGIN.replace("most_common()", "most_common(1)"))
    succeed(project, config, "label_counts")
    assert len(read_table(project / "out/tables/label_counts.tsv")) == 1


@pytest.mark.full
def test_the_workflow_remakes_it_after_an_edit_to_a_file_that_it_opens(project):
    reading = PLUGIN.replace("most_common()", 'most_common(int(open("most.txt").read()))')
    (project / "label_counts.py").write_text(
        reading.replace('"The training examples', 'open("caption.txt").read() + "')
    )
    config = {"plugins": ["label_counts.py"], "corpus": "none", "datasets": {"mine": {"train": "train.csv"}}}
    config |= {"data_study": {"datasets": ["mine"]}, "report_on": ["label_counts"]}
    for most, caption in [(1, "First"), (2, "First"), (2, "Second")]:
        (project / "most.txt").write_text(str(most))
        (project / "caption.txt").write_text(caption)
        succeed(project, config, "label_counts", "report")
        assert len(read_table(project / "out/tables/label_counts.tsv")) == most
        for shown in ("tables/label_counts.md", "report.html"):
            assert f"{caption} under each label" in (project / "out" / shown).read_text()
    assert jobs_by_table(plan(project, config, "label_counts", "report")) == {}


def test_an_audit_says_why_it_could_not_make_it():
    result = nlilab.audit("train.csv", nli=False, plugins="label_counts.py")
    assert "Not made: label_counts, since the data is not NLI, or has only a test split." in result.caveats


def test_an_empty_cell_of_caveats_means_none(project):
    (project / "label_counts.py").write_text(PLUGIN.replace('"caveats": limits', '"caveats": ""'))
    assert FINDING in nlilab.audit("train.csv", plugins="label_counts.py", out="out").findings


def test_it_is_made_for_a_model_that_gives_only_scores(project):
    (project / "items.py").write_text(FIGURE % 'group="evaluation", needs=("scorings",)')
    result = nlilab.evaluate(lambda premise, hypothesis: nlilab.Prediction(score=1), crowd(30), plugins="items.py")
    assert list(result.tables) == ["predictions", "items"]


def test_it_is_listed(project):
    (project / "config").mkdir()
    (project / "config/config.yaml").write_text("plugins: [label_counts.py]")
    _, output = running.nlilab(project, "list")
    assert re.search(r"label_counts +Are the labels balanced\?", output)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name="label_counts"', 'name="examples"', "nlilab has a result or a group of that name"),
        ('name="label_counts"', 'name="audit"', "nlilab has a result or a group of that name"),
        ('name="label_counts"', 'name="../counts"', "it needs a name of lower-case letters"),
        ('name="label_counts",', "", "'Label counts' can't be registered: it needs a name"),
        ('"artifacts"', '"artefacts"', "unknown group 'artefacts'; did you mean 'artifacts'"),
        ('("training_sets",)', '("training_set",)', "unknown need 'training_set'; did you mean 'training_sets'"),
        ('("training_sets",)', '("training_sets")', "its needs must be a tuple"),
        ('("training_sets",)', "()", "it has no needs"),
        ("layout=layout,", "", "it needs either a layout"),
        ("layout=layout,", 'layout=layout, settings=("colour",),', "the setting 'colour', which is no option"),
        (', "caveats": limits', "", "the table of label_counts has no caveats column"),
        ("return pd.DataFrame(rows)", "return rows", "must return a DataFrame"),
        ("    top = rows.iloc[0]\n", "    yield 'A sentence.'\n", "must yield what Finding.from_rows makes"),
        ("top = rows.iloc[0]", "top = rows.iloc[0].rename(7)", "cites rows that it was not given"),
    ],
)
def test_a_bad_declaration_says_what_is_wrong(project, old, new, message):
    assert old in PLUGIN
    (project / "label_counts.py").write_text(PLUGIN.replace(old, new))
    with pytest.raises(InputError, match=message):
        nlilab.audit(crowd(30), plugins="label_counts.py")


def test_two_files_cannot_take_one_name(project):
    (project / "other.py").write_text(PLUGIN)
    with pytest.raises(InputError, match=r"label_counts\.py has taken that name"):
        plugins.load_plugins(["label_counts.py", "other.py"])


@pytest.mark.parametrize("name", ["report", "activations_binary"])
def test_nor_can_it_take_that_of_another_target(project, name):
    (project / "label_counts.py").write_text(PLUGIN.replace('name="label_counts"', f'name="{name}"'))
    status, output = dry_run(project, {"plugins": ["label_counts.py"]})
    assert (status, f"already has a target {name}" in output, "Traceback" in output) == (1, True, False)


def test_a_result_can_ask_for_every_need_that_the_workflow_has():
    assert set(get_args(NeedName)) == set(NEEDS)
