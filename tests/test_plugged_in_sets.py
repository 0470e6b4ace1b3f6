"""A test set that a user adds from their own project, in one file."""

import hashlib
import json
import subprocess
import sys

import pandas as pd
import pytest

import nlilab
import running
import tunings
from nlilab import plugins
from nlilab.data.sets.known_sets import builtin_sets, training_splits
from nlilab.storage import read_table
from running import ROOT, append, check_out, jobs, succeed

DOCS = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
PLUGIN = DOCS.split("## A test set")[1].split("```python\n")[1].split("```")[0]
MODEL = """
def predict(premise, hypothesis):
    return "entailment"
"""
ROW = {"premise": "A dog runs.", "hypothesis": "It moves.", "label": "entailment"}


def always_entailed(premise, hypothesis):
    return "entailment"


def idioms():
    """Every literal example is entailed, and a tenth of the figurative ones."""
    for number in range(200):
        is_literal = number % 2 == 0
        yield {
            "context": f"Person {number} spilled the beans.",
            "claim": "Beans fell.",
            "follows": is_literal or number % 20 == 1,
            "use": "literal" if is_literal else "figurative",
            "idiom": f"idiom {number // 2}",
        }


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_REGISTRATIONS", [])


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The example of the docs, in a folder other than the one that nlilab runs in."""
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/idioms.py").write_text(PLUGIN)
    (tmp_path / "lab/idioms.jsonl").write_text("\n".join(map(json.dumps, idioms())))
    (tmp_path / "model.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def accuracies(table):
    return dict(zip(table["category"], table["value"].round(6), strict=True))


def register(tmp_path, rows, **options):
    (tmp_path / "rows").touch()
    nlilab.register(nlilab.TestSet(name="mine", files=[tmp_path / "rows"], reader=lambda path: rows, **options))


def test_it_works_by_name_with_its_categories_meanings_groups_and_credit(project):
    result = nlilab.evaluate(always_entailed, "idioms", plugins="lab/idioms.py")
    assert accuracies(result.tables["challenge_accuracy"]) == {"all": 55, "figurative": 10, "literal": 100}
    groups = result.tables["challenge_metrics"].query("metric == 'groups_right' and by == 'all'")
    assert (groups["count"].item(), groups["value"].item()) == (100, 10)
    report = result.save("out").read_text()
    assert "Idioms (Our own annotation)" in report
    assert str(project) not in report

    def takes_idioms_literally(premise, hypothesis):
        return "contradiction" if int(premise.split()[1]) % 20 == 1 else "entailment"

    assert "examples that use an idiom figuratively" in str(nlilab.evaluate(takes_idioms_literally, "idioms"))


def test_the_command_takes_it(project):
    arguments = ["evaluate", "model.py:predict", "--on", "idioms", "--out", "out"]
    status, output = running.nlilab(project, *arguments)
    assert (status, "no registered set 'idioms'" in output) == (1, True)
    status, output = running.nlilab(project, *arguments, "--plugin", "lab/idioms.py")
    assert status == 0, output
    assert accuracies(read_table(project / "out/tables/challenge_accuracy.tsv"))["figurative"] == 10


@pytest.mark.full
def test_the_workflow_reads_it_again_after_an_edit_and_scores_it_again_only_if_its_rows_changed(project):
    evaluation = {"models": ["model.py:predict"], "sets": ["idioms", "diagnostic"]}
    config = {"plugins": ["lab/idioms.py"], "evaluation": evaluation}

    def scored():
        succeed(project, config, "challenge_accuracy")
        return {file.parent.name: file.stat().st_mtime_ns for file in project.glob("out/evaluations/*/*/scoring.json")}

    def table():
        return accuracies(read_table(project / "out/tables/challenge_accuracy.tsv").query("dataset == 'idioms'"))

    first = scored()
    assert table() == {"all": 55, "figurative": 10, "literal": 100}
    assert jobs(succeed(project, config, "challenge_accuracy", "--dry-run")) == {}

    reworded = PLUGIN.replace("Our own annotation", "A dictionary")
    reworded = reworded.replace('categories=["use"]', 'categories=["label"]')
    (project / "lab/idioms.py").write_text(reworded)
    assert scored() == first
    assert table() == {"all": 55, "entailment": 100, "not_entailment": 0}
    assert "A dictionary" in (project / "out/tables/challenge_accuracy.json").read_text()

    (project / "lab/idioms.py").write_text(reworded.replace('if item["follows"]', 'if not item["follows"]'))
    assert scored()["diagnostic"] == first["diagnostic"]
    assert table()["all"] == 45

    (project / "lab/idioms.jsonl").write_text("\n".join(map(json.dumps, list(idioms())[2:4])))
    assert scored()["diagnostic"] == first["diagnostic"]
    assert table()["all"] == 50

    folder = check_out(project) / "src/nlilab/data/sets/builtin"
    assert jobs(succeed(project, config, "challenge_accuracy", "--dry-run")) == {}
    before = scored()
    (folder / "another.py").write_text((folder / "med.py").read_text().replace('"med"', '"another"'))
    append(folder / "anli.py")
    assert jobs(succeed(project, config, "challenge_accuracy", "--dry-run")) == {}
    append(folder / "diagnostic.py")
    assert jobs(succeed(project, config, "challenge_accuracy", "--dry-run"))["read_test_set"] == 1
    assert scored() == before


def test_plain_tables_are_read_as_any_table_is(project):
    table = pd.DataFrame(idioms()).assign(worker_id="A1B2C3")
    table[:100].to_csv("first.csv")
    table[100:].assign(claim=["", *["Beans fell."] * 99]).to_parquet("second.parquet", index=False)
    declared = nlilab.TestSet(
        name="tables",
        files=[project / "first.csv", project / "second.parquet"],
        columns={"premise": "context", "hypothesis": "claim", "label": "follows"},
        labels={True: "entailment", False: "not_entailment"},
        categories=["use"],
    )
    nlilab.register(declared)
    result = nlilab.evaluate(always_entailed, "tables")
    assert accuracies(result.tables["challenge_accuracy"])["figurative"] == 10
    predictions = result.tables["predictions"]
    assert (len(predictions), predictions["id"].is_unique) == (199, True)
    assert "A1B2C3" not in predictions.to_csv()
    assert "Dropped: second.parquet has 1 row with no hypothesis." in result.caveats


def test_a_remote_file_is_checked_and_downloaded_once(project, server):
    content = pd.DataFrame([ROW, ROW | {"premise": "A cat sits.", "label": "contradiction"}]).to_csv().encode()
    (server.folder / "test.csv").write_bytes(content)
    checksum = hashlib.sha256(content).hexdigest()
    for name, sha256 in {"remote": checksum, "wrong": "0" * 64}.items():
        nlilab.register(
            nlilab.TestSet(name=name, files=[nlilab.RemoteFile(f"{server.url}/test.csv?key=s3cret", sha256)])
        )
    for _ in range(2):
        result = nlilab.evaluate(always_entailed, "remote", cache_dir="cache")
    assert (accuracies(result.tables["challenge_accuracy"]), len(server.requests)) == ({"all": 50}, 1)
    result.save("out")
    assert not [file for file in project.glob("out/**/*") if file.is_file() and b"s3cret" in file.read_bytes()]
    with pytest.raises(nlilab.InputError, match="could not download") as refusal:
        nlilab.evaluate(always_entailed, "wrong", cache_dir="cache")
    assert "s3cret" not in str(refusal.value)

    copy = project / f"data/challenge/{checksum[:12]}/test.csv"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(content.replace(b"cat", b"rat"))
    assert any(
        note.startswith("Altered") for note in nlilab.evaluate(always_entailed, "remote", data_dir="data").caveats
    )


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (ROW | {"label": "Entails"}, "its label is 'Entails'"),
        (ROW | {"label": 0}, "its label is 0"),
        (ROW | {"premise": float("nan")}, "its premise should be text"),
        (ROW | {"hypothesis": " "}, "its hypothesis should be text"),
        ({"premise": "A", "claim": "B", "label": "neutral"}, "it has no hypothesis"),
        (ROW | {"label": "not_entailment", "classes": 3}, "its classes should be 2"),
        (ROW | {"group": [1]}, "its group should be text or a number"),
        (tuple(ROW.values()), "it should be a dict"),
    ],
)
def test_a_bad_row_is_refused_by_its_number(tmp_path, row, problem):
    register(tmp_path, [ROW, row])
    with pytest.raises(nlilab.InputError, match=f"the test set mine: row 2 .*{problem}"):
        nlilab.evaluate(always_entailed, "mine")


@pytest.mark.parametrize(
    ("rows", "options", "problem"),
    [
        ([], {}, "holds no labelled rows"),
        (None, {}, "its reader should yield rows"),
        ([ROW | {"genre": "news"}], {"categories": ["gnre"]}, "no row has the column 'gnre'"),
        ([ROW | {"label": "not_entailment"}], {"classes": 3}, "its classes can't be 3"),
        ([ROW], {"categories": "genre"}, "its categories must be a list"),
        ([ROW], {"metrics": ["f1"]}, "its metrics have 'f1'"),
        ([ROW], {"labels": {"yes": "entailment"}}, "this set has a reader"),
    ],
)
def test_a_bad_declaration_is_refused(tmp_path, rows, options, problem):
    with pytest.raises(nlilab.InputError, match=problem):
        register(tmp_path, rows, **options)
        nlilab.evaluate(always_entailed, "mine")


def test_an_empty_cell_is_no_group(tmp_path):
    register(tmp_path, [ROW | {"premise": f"Dog {number} runs.", "group": float("nan")} for number in range(3)])
    assert nlilab.evaluate(always_entailed, "mine").tables["challenge_metrics"].empty


def test_what_a_readers_neutral_means_is_asked_as_for_any_table(tmp_path):
    register(tmp_path, [ROW, ROW | {"label": "neutral"}, ROW | {"premise": "A cat runs."}])
    with pytest.raises(nlilab.InputError, match="has only the labels entailment and neutral"):
        nlilab.evaluate(lambda premise, hypothesis: "contradiction", "mine")


def test_files_must_exist_and_addresses_need_checksums(tmp_path):
    nlilab.register(nlilab.TestSet(name="mine", files=[tmp_path / "gone.csv"]))
    with pytest.raises(nlilab.InputError, match=r"there is no file .*gone\.csv"):
        nlilab.evaluate(always_entailed, "mine")
    with pytest.raises(nlilab.InputError, match="RemoteFile"):
        nlilab.TestSet(name="other", files=["https://example.org/test.csv"])
    with pytest.raises(nlilab.InputError, match="64 lower-case"):
        nlilab.RemoteFile("https://example.org/test.csv", None)
    with pytest.raises(nlilab.InputError, match="within a data_dir"):
        nlilab.RemoteFile("https://example.org/test.csv", "0" * 64, path="../test.csv")


def test_a_name_that_is_taken_is_refused(project):
    with pytest.raises(nlilab.InputError, match="has a test set called hans already"):
        nlilab.register(nlilab.TestSet(name="hans", files=["hans.csv"]))
    (project / "lab/copy.py").write_text(PLUGIN)
    with pytest.raises(nlilab.InputError, match=r"idioms\.py has registered a test set called idioms already"):
        nlilab.evaluate(always_entailed, "idioms", plugins=["lab/idioms.py", "lab/copy.py"])


def test_a_notebook_may_run_its_cell_again(project):
    pd.DataFrame([ROW]).to_csv("rows.csv")
    for title in ("First", "Second"):
        exec(f"nlilab.register(nlilab.TestSet(name='mine', title={title!r}, files=['rows.csv']))")
    assert nlilab.evaluate(always_entailed, "mine").tables["challenge_accuracy"]["title"].item() == "Second"


def test_each_built_in_set_is_named_for_its_file_and_they_load_without_pandas():
    files = (ROOT / "src/nlilab/data/sets/builtin").glob("[a-z]*.py")
    assert {*builtin_sets(), *training_splits()} == {file.stem for file in files}
    assert list(builtin_sets())[:6] == ["mnli", "mnli_matched", "mnli_mismatched", "anli", "diagnostic", "hans"]
    code = "import sys; from nlilab.data.sets.known_sets import all_releases; all_releases(); print(*sys.modules)"
    assert "pandas" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.full
def test_the_workflow_downloads_a_remote_file(project, server):
    content = pd.DataFrame([ROW, ROW | {"premise": "A cat sits.", "label": "contradiction"}]).to_csv().encode()
    (server.folder / "test.csv").write_bytes(content)
    file = f"nlilab.RemoteFile('{server.url}/test.csv?key=s3cret', '{hashlib.sha256(content).hexdigest()}')"
    (project / "remote.py").write_text(f"import nlilab\nnlilab.register(nlilab.TestSet(name='remote', files=[{file}]))")
    evaluation = {"models": ["model.py:predict"], "sets": ["remote"]}
    config = {"corpus": "releases", "plugins": ["remote.py"], "evaluation": evaluation}
    succeed(project, config, "challenge_accuracy")
    assert accuracies(read_table(project / "out/tables/challenge_accuracy.tsv")) == {"all": 50}
    assert server.requests == ["/test.csv?key=s3cret"]
    assert not [file for file in project.glob("out/**/*") if file.is_file() and b"s3cret" in file.read_bytes()]


def test_a_plugins_training_split_is_read_from_beside_it(tmp_path):
    tunings.rows(30).to_csv(tmp_path / "taught.csv", index=False)
    plugin = tmp_path / "lessons.py"
    plugin.write_text("import nlilab\nnlilab.register(nlilab.TestSet(name='lessons', training_files=['taught.csv']))\n")
    model = tunings.classifier(tmp_path / "ready")
    result = nlilab.train(model, "lessons", test_on="none", plugins=plugin, **tunings.QUICK)
    assert result.tables["training_runs"]["rows"].item() == 30
    with pytest.raises(nlilab.InputError, match="lessons is only for training"):
        nlilab.evaluate(model, "lessons")
