"""Loading a user's plug-in, in a process that goes on after it is edited."""

import sys

import pandas as pd
import pytest

import nlilab
from crowds import crowd
from nlilab import plugins
from nlilab.storage import read_table
from running import jobs, succeed

PLUGIN = """import nlilab
from constant_answer import ANSWER

class Constant(nlilab.Backend):
    @classmethod
    def claims(cls, source, options):
        return source == "constant"

    def predict(self, pairs):
        return [nlilab.Prediction(ANSWER) for _ in pairs]

nlilab.register(Constant)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "_REGISTRATIONS", [])
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "constant.py").write_text(PLUGIN)
    (tmp_path / "constant_answer.py").write_text('ANSWER = "neutral"\n')
    yield tmp_path
    sys.modules.pop("constant_answer", None)


def answers():
    result = nlilab.evaluate("constant", crowd(30), plugins="constant.py", only="predictions", out="out")
    return set(result.tables["predictions"]["predicted"])


def test_an_edit_to_a_plugin_or_its_helper_takes_effect_in_the_same_process(project):
    assert answers() == {"neutral"}
    (project / "constant_answer.py").write_text('ANSWER = "entailment"\n')
    assert answers() == {"entailment"}
    (project / "constant.py").write_text(PLUGIN.replace("(ANSWER)", '("contradiction")'))
    assert answers() == {"contradiction"}


READS_AT_IMPORT = PLUGIN.replace("from constant_answer import ANSWER", 'ANSWER = open("answer.txt").read()')


def test_a_file_that_a_plugin_opens_as_it_is_loaded_counts_too(project):
    (project / "constant.py").write_text(READS_AT_IMPORT)
    for answer in ("neutral", "entailment"):
        (project / "answer.txt").write_text(answer)
        assert answers() == {answer}


@pytest.mark.full
def test_the_workflow_scores_again_after_an_edit_to_such_a_file(project):
    (project / "constant.py").write_text(READS_AT_IMPORT)
    crowd(30).to_csv("set.csv", index=False)
    config = {"corpus": "none", "plugins": ["constant.py"], "evaluation": {"models": ["constant"], "sets": ["set.csv"]}}
    for answer in ("neutral", "entailment"):
        (project / "answer.txt").write_text(answer)
        succeed(project, config, "predictions")
        assert set(read_table("out/tables/predictions.tsv")["predicted"]) == {answer}
    assert jobs(succeed(project, config, "predictions")) == {}


CACHES = """import functools, pathlib, nlilab

@functools.cache
def read(file):
    return pathlib.Path(file).read_text()

class Cached(nlilab.Backend):
    option_names = ("file",)

    @classmethod
    def claims(cls, source, options):
        return "file" in options

    def load(self):
        self.answer = read(self.options["file"])

    def predict(self, pairs):
        return [self.answer for _ in pairs]

nlilab.register(Cached)
"""


def test_a_cache_in_a_plugin_hides_no_edit_and_only_the_models_that_read_the_file_are_scored_again(project, caplog):
    (project / "cached.py").write_text(CACHES)
    (project / "other.txt").write_text("contradiction")
    models = [{"model": "a", "file": "shared.txt"}, {"model": "b", "file": "shared.txt"}]
    models.append({"model": "c", "file": "other.txt"})
    for answer in ("neutral", "entailment"):
        (project / "shared.txt").write_text(answer)
        result = nlilab.evaluate(models, crowd(30), plugins="cached.py", only="predictions", out="out")
        predicted = result.tables["predictions"].groupby("model")["predicted"].agg(set).to_dict()
        assert predicted == {"a": {answer}, "b": {answer}, "c": {"contradiction"}}
    assert "Reused 1 of 3 scorings" in caplog.text


@pytest.mark.parametrize("model", ["rule.py:predict", "constant", {"model": "a", "file": "answer.parquet"}])
def test_an_edit_to_a_file_that_only_a_compiled_library_opens_is_seen(project, model):
    reading = 'import pyarrow.parquet\nANSWER = pyarrow.parquet.read_table("answer.parquet")[0][0].as_py()\n'
    (project / "constant_answer.py").write_text(reading)
    (project / "rule.py").write_text(f"{reading}def predict(premise, hypothesis):\n    return ANSWER\n")
    in_pandas = "__import__('pandas').read_parquet(file).iloc[0, 0]"
    (project / "cached.py").write_text(CACHES.replace("pathlib.Path(file).read_text()", in_pandas))
    for answer in ("neutral", "entailment"):
        pd.DataFrame({"answer": [answer]}).to_parquet("answer.parquet")
        result = nlilab.evaluate(model, crowd(30), plugins=["constant.py", "cached.py"], only="predictions", out="out")
        assert set(result.tables["predictions"]["predicted"]) == {answer}


def test_an_edit_to_one_plugin_scores_no_model_of_another_again(project, caplog):
    (project / "cached.py").write_text(CACHES)
    for edit in ("", "EDITED = True\n"):
        (project / "cached.py").write_text(CACHES + edit)
        nlilab.evaluate("constant", crowd(30), plugins=["constant.py", "cached.py"], only="predictions", out="out")
    assert "Reused 1 of 1 scoring" in caplog.text


@pytest.fixture
def elsewhere(project):
    """Another folder, with a helper of the same name."""
    folder = project / "elsewhere"
    folder.mkdir()
    (folder / "constant_answer.py").write_text('ANSWER = "entailment"\n')
    return folder


def test_two_plugins_with_different_helpers_of_one_name_are_refused(elsewhere):
    (elsewhere / "second.py").write_text(PLUGIN.replace("Constant", "Second"))
    with pytest.raises(nlilab.InputError, match="each import a module of their own called constant_answer"):
        plugins.load_plugins(["constant.py", "elsewhere/second.py"])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("imports_late", [False, True])
def test_a_function_and_a_plugin_each_get_their_own_helper(project, elsewhere, order, imports_late):
    importing = "from constant_answer import ANSWER"
    (elsewhere / "rule.py").write_text(f"{importing}\ndef predict(premise, hypothesis):\n    return ANSWER\n")
    if imports_late:
        late = PLUGIN.replace(importing, "").replace("        return [", f"        {importing}\n        return [")
        (project / "constant.py").write_text(late)
    models = ["constant", "elsewhere/rule.py:predict"][::order]
    result = nlilab.evaluate(models, crowd(30), plugins="constant.py", only="predictions")
    predicted = result.tables["predictions"].groupby("model")["predicted"].agg(set).to_dict()
    assert predicted == {"constant": {"neutral"}, "elsewhere/rule.py:predict": {"entailment"}}


def test_an_unchanged_plugin_is_run_once():
    plugins.load_plugins(["constant.py"])
    first = plugins.registered_subclasses(nlilab.Backend)
    plugins.load_plugins(["./constant.py"])
    assert plugins.registered_subclasses(nlilab.Backend) == first
    assert len(first) == 1


def test_a_plugin_that_fails_halfway_fails_again(project):
    (project / "constant.py").write_text(PLUGIN + "import no_such_module\n")
    for _ in range(2):
        with pytest.raises(nlilab.InputError, match="no_such_module"):
            plugins.load_plugins(["constant.py"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "adds nothing"),
        ("import nlilab; nlilab.register(print)", "takes an Analysis, a TestSet or a subclass of Backend"),
        (PLUGIN.replace("def predict", "def answer"), "it must define predict"),
    ],
)
def test_a_mistake_in_a_plugin_is_named(project, text, message):
    (project / "constant.py").write_text(text)
    with pytest.raises(nlilab.InputError, match=message):
        plugins.load_plugins(["constant.py"])


RESULT = """import pandas as pd
import nlilab

def compute(scorings):
    return pd.DataFrame({"model": [scoring.model for scoring in scorings], "caveats": ""})

nlilab.register(
    nlilab.Analysis(
        name="scored", title="Scored", question="Which?", caption="All.", group="evaluation", needs=("scorings",),
        compute=compute, layout=print,
    )
)
"""
TEST_SET = 'import nlilab\nnlilab.register(nlilab.TestSet(name="mine", files=["set.csv"]))\n'


@pytest.mark.parametrize("in_the_back_ends_file", ["", RESULT.replace('"scored"', '"scored_too"')])
def test_a_job_loads_only_the_kind_of_plugin_that_it_looks_up(project, monkeypatch, in_the_back_ends_file):
    monkeypatch.setattr(plugins, "_ON_DEMAND", {})
    (project / "constant.py").write_text(PLUGIN + in_the_back_ends_file)
    (project / "scored.py").write_text(RESULT)
    files = ["scored.py", "constant.py"]
    plugins.load_plugins(files)
    files_by_kind = plugins.by_kind(files)

    monkeypatch.setattr(plugins, "_REGISTRATIONS", [])
    plugins.load_on_demand(files_by_kind)
    (backend,) = plugins.registered_subclasses(nlilab.Backend)
    assert plugins.fresh_copy(backend).__name__ == "Constant"
    assert {file.name for file in plugins.loaded_code()} == {"constant.py", "constant_answer.py"}

    results = {analysis.name: analysis for analysis in plugins.registered_instances(nlilab.Analysis)}
    assert plugins.files_behind(results["scored"]) == [project / "scored.py"]
    assert plugins.files_behind(backend) == [project / "constant.py", project / "constant_answer.py"]


@pytest.mark.full
def test_the_workflow_takes_a_result_a_test_set_and_a_back_end_together(project):
    crowd(30).to_csv(project / "set.csv", index=False)
    (project / "scored.py").write_text(RESULT)
    (project / "mine.py").write_text(TEST_SET)
    evaluation = {"models": ["constant"], "sets": ["mine"]}
    config = {"corpus": "none", "plugins": ["scored.py", "mine.py", "constant.py"], "evaluation": evaluation}
    succeed(project, config, "out/tables/scored.tsv")
    assert list(read_table(project / "out/tables/scored.tsv")["model"]) == ["constant"]
