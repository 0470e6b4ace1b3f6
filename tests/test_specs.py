"""A verb's function, command, config section and reference follow from its one spec."""

import inspect
import json
import subprocess
import sys

import pandas as pd
import pytest
import typer
import yaml

import nlilab
from crowds import crowd
from forks import run_python
from nlilab.cli.app import app, one_value_each
from nlilab.cli.reference import reference_of
from nlilab.cli.verb_commands import VERBS
from nlilab.wiring.schema import Config
from running import ROOT, check_out, jobs, succeed

FUNCTIONS = {"filter": "z_filter", "apply": "apply_review"}
RULE = 'def predict(premise, hypothesis):\n    return "contradiction" if "never" in hypothesis else "neutral"\n'


@pytest.mark.parametrize("verb", VERBS, ids=lambda verb: verb.command)
def test_each_option_has_help_in_the_function_the_command_and_the_reference(verb):
    function = getattr(nlilab, FUNCTIONS.get(verb.command, verb.command))
    command = typer.main.get_command(app).commands[verb.command]
    assert set(inspect.signature(function).parameters) == set(verb.spec.model_fields)
    assert set(verb.spec.model_fields) - {parameter.name for parameter in command.params} <= {"tokenizer"}
    for name, field in verb.spec.model_fields.items():
        meaning = " ".join(field.description.split())
        assert f"{name}: {meaning}" in " ".join(function.__doc__.split())
        assert meaning in reference_of(verb)
    if verb.config_section:
        keys = Config.model_fields[verb.config_section].annotation.model_fields
        assert [key for key in keys if f"`{verb.config_section}.{key}`" not in reference_of(verb)] == []


def test_the_arguments_that_programs_give_by_position_keep_their_places():
    def by_position(function):
        parameters = inspect.signature(function).parameters.values()
        return [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]

    assert by_position(nlilab.audit) == by_position(nlilab.z_filter) == ["data"]
    assert by_position(nlilab.apply_review) == ["review", "data"]
    assert by_position(nlilab.evaluate) == ["models", "sets", "by"]
    assert by_position(nlilab.explain) == ["model", "pairs"]


def test_a_mistyped_option_is_named():
    with pytest.raises(nlilab.InputError, match="no option max_example; did you mean 'max_examples'"):
        nlilab.evaluate("model", "hans", max_example=3)


def test_a_flag_takes_several_words_only_if_its_spec_says_so():
    words = "evaluate --on=a b --by c d --out e f"
    assert " ".join(one_value_each(words.split())) == "evaluate --on=a --on b --by c --by d --out e f"


def test_the_reference_gives_the_configs_schema(capsys):
    app(["reference", "--schema"], standalone_mode=False)
    assert "max_examples" in json.loads(capsys.readouterr().out)["$defs"]["Evaluation"]["properties"]


@pytest.mark.full
def test_a_type_checker_knows_the_functions_options(tmp_path):
    program = ["import nlilab", 'nlilab.evaluate("m", ["hans"], max_examples=3, out="o").findings']
    program += ['nlilab.evaluate("m", "hans", "topic", only="predictions")', 'nlilab.audit("a.csv", review=5)']
    program += ['nlilab.explain("m", "pairs.csv", only=["all"], whole_model={"steps": 3})']
    program += ['nlilab.evaluate("m", "hans", max_example=3)', 'nlilab.audit("a.csv", review="many")']
    (tmp_path / "program.py").write_text("\n".join(program))
    command = [sys.executable, "-m", "mypy", "--follow-imports", "silent", tmp_path / "program.py"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in output.splitlines() if ": error:" in line] == ["6", "7"], output


def replace_in(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))


@pytest.mark.full
def test_an_option_of_evaluate_touches_two_files(tmp_path):
    package = check_out(tmp_path) / "src/nlilab/evaluation"
    crowd(90).to_csv(tmp_path / "set.csv", index=False)
    (tmp_path / "rule.py").write_text(RULE)
    config = {"corpus": "none", "evaluation": {"models": ["rule.py:predict"], "sets": ["set.csv"]}}

    option = '    half: bool = False\n    """Score only half as many examples."""\n'
    replace_in(package / "options.py", "    max_examples: Count", option + "    max_examples: Count")
    replace_in(package / "steps.py", "    plan: ScoringPlan,\n", "    plan: ScoringPlan,\n    half: bool = False,\n")
    halved = "    if half and max_examples:\n        max_examples //= 2\n    try:\n        if all_sets"
    replace_in(package / "steps.py", "    try:\n        if all_sets", halved)

    def python(code, *arguments):
        (tmp_path / "src/program.py").write_text(code)
        status, output = run_python(tmp_path / "src", "-m", "program", *arguments)
        assert status == 0, output
        return output

    def scored(folder):
        return len(pd.read_csv(tmp_path / folder / "tables/predictions.tsv", sep="\t"))

    command = "from nlilab.cli.main import main; main()"
    assert "Score only half" in python(command, "evaluate", "--help")
    assert "| `evaluation.half` | `False` | Score only half" in python(command, "reference", "evaluate")
    call = "import nlilab; nlilab.evaluate('../rule.py:predict', '../set.csv', max_examples=40, half=True, out='../a')"
    python(call)
    python(command, "evaluate", "../rule.py:predict", "--on=../set.csv", "--max-examples=40", "--half", "--out=../b")
    assert scored("a") == scored("b") == 20

    config["evaluation"]["max_examples"] = 40
    succeed(tmp_path, config, "predictions")
    assert scored("out") == 40
    config["evaluation"]["half"] = True
    assert jobs(succeed(tmp_path, config, "predictions"))["evaluate_model"] == 1
    assert scored("out") == 20
    assert yaml.safe_load((tmp_path / "out/config.yaml").read_text())["evaluation"]["half"] is True
