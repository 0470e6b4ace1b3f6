"""A table of edits against the jobs that they make Snakemake plan.

Each starts from a new checkout and a plain copy of a finished run: every file time is new, and `.snakemake` is gone.
"""

import copy
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from matplotlib.image import imread
from safetensors import safe_open

from planning import plan
from running import append, check_out, command, jobs, jobs_by_table, launch, module, snakemake, succeed

LIBRARY = "src/nlilab"
STUDIES = ("data_study", "neuron_study")


def tables(*names):
    return {f"tables/{name}": 1 for name in names}


ACTIVATIONS = tables("activations_full_binary", "activations_binary")
AUDIT_TABLES = tables("data_overview", "shortcut_baselines", "shortcut_phrases", "suspect_labels")
WHOLE_MODEL_TABLES = {
    **tables("mediation_layers", "mediation_positions", "mediation_groups", "neuron_screen", "screen_agreement"),
    **tables("negation_probes", "not_neurons", "direction_tokens"),
}
TABLE_6 = {"tables/transfer": 1, "render_table": 1}
NEURON_RESULTS = {
    **{"tables/negation_switches": 1, "tables/pair_examples": 1, "tables/neuron_effects": 1},
    **{**ACTIVATIONS, "render_figure": 3},
}
DATA_STUDY = {"train_nli": 4, "train_hypothesis_only": 4, "train_transfer": 16}
DATA_STUDY_TABLES = {
    **{"tables/nli_accuracy": 1, "tables/hypothesis_only": 1, "tables/transfer": 1},
    **{"export_subsets": 2, "tables/easy_hard": 1, "tables/usable_information": 1, "render_table": 5},
}
NEURON_STUDY = {
    **{"train_classifier": 2, "trace_pairs": 4, "sweep_pairs": 4, **NEURON_RESULTS},
    **{"screen_neurons": 1, "patch_tokens": 1, "patch_neurons": 1, "probe_neurons": 1, **WHOLE_MODEL_TABLES},
    **{"learn_directions": 1, "tables/mediation_directions": 1, "render_figure": 9, "render_table": 5},
}
PROBES = {"probe_neurons": 1, **tables("negation_probes", "not_neurons"), "render_figure": 1, "render_table": 1}


def check_out_with_results(run, folder):
    skipped = shutil.ignore_patterns(".snakemake", "__pycache__")
    shutil.copytree(run.folder, folder, copy_function=shutil.copy, ignore=skipped, dirs_exist_ok=True)
    return check_out(folder)


@pytest.fixture
def checkout(run, tmp_path):
    return check_out_with_results(run, tmp_path)


@pytest.fixture(scope="module")
def shared_checkout(run, tmp_path_factory):
    """For tests that run no job, and that change a file only with `appended`."""
    return check_out_with_results(run, tmp_path_factory.mktemp("checkout"))


@contextmanager
def appended(path, text="\nEDITED = True\n"):
    original = path.read_bytes()
    append(path, text)
    try:
        yield
    finally:
        path.write_bytes(original)


def planned(folder, config, *arguments):
    """By default for both studies, without the verdicts and the report, which follow from nearly any change."""
    found = jobs_by_table(plan(folder, config, *(arguments or STUDIES)))
    return {rule: count for rule, count in found.items() if rule not in ("all", *STUDIES)}


def with_values(config, values):
    merged = copy.deepcopy(config)
    for key, value in values.items():
        merged[key] = with_values(merged.get(key, {}), value) if isinstance(value, dict) else value
    return merged


def test_a_fresh_checkout_comments_and_formatting_rerun_nothing(run, checkout):
    for path in (path for part in ("src", "workflow") for path in (checkout / part).rglob("*.py")):
        append(path, '\n# A comment.\n"""A docstring."""\n')
    format_ = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length", "60", "src", "workflow"]
    subprocess.run(format_, cwd=checkout, check=True)
    assert planned(checkout, run.config, "all") == {}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("explanation/results/neuron_effects.py", {"tables/neuron_effects": 1, "render_figure": 1}),
        ("reporting/latex.py", {"render_table": 18, "export_subsets": 2, "tables/easy_hard": 1}),
        ("tasks/wic.py", {"read_task": 1, "train_transfer": 2, **TABLE_6}),
        ("training/loop.py", {**DATA_STUDY, **DATA_STUDY_TABLES, **NEURON_STUDY, "render_table": 10}),
        ("models/families/xlnet.py", {}),
        ("models/families/bert.py", {"fetch_encoder": 1, **NEURON_STUDY}),
        ("explanation/mediation/sweep.py", {"sweep_pairs": 4, "tables/neuron_effects": 1, "render_figure": 1}),
        ("explanation/probes.py", PROBES),
        ("pairs/phenomena/quantifier_swap.py", {}),
        ("caveats.py", {}),
        (
            "data/tables/delimited.py",
            {"audit_dataset": 2, **AUDIT_TABLES, "tables/repeated_rows": 1, "render_table": 5}
            | {"tables/word_label_z": 1, "render_figure": 1},
        ),
        ("wiring/requests.py", {}),
    ],
)
def test_an_edit_to_the_code(run, shared_checkout, file, expected):
    with appended(shared_checkout / LIBRARY / file):
        assert planned(shared_checkout, run.config) == expected


def test_planning_in_this_process_agrees_with_a_new_snakemake(run, shared_checkout):
    config = with_values(run.config, {"figures": {"palette": "deep"}})
    with appended(shared_checkout / LIBRARY / "tasks/wic.py"):
        status, output = launch(shared_checkout, command(shared_checkout, config, "--dry-run"))
        assert status == 0, output
        assert jobs(plan(shared_checkout, config)) == jobs(output)
    assert {"read_task", "render_figure"} < jobs(output).keys()


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (f"{LIBRARY}/papers/verdicts/printed.tsv", {"judge": 1, "render_table": 2, "write_report": 1}),
        (f"{LIBRARY}/reporting/templates/report.html", {"write_report": 1}),
    ],
)
def test_an_edit_to_a_file_that_is_not_code(run, shared_checkout, file, expected):
    with appended(shared_checkout / file, "\n"):
        assert jobs(succeed(shared_checkout, run.config, "--dry-run")) == {**expected, "all": 1}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("data/releases/catalogue.py", 'DATASETS["other"] = DATASETS["base"]'),
        *((file, "EDITED = True") for file in ("stats/logits.py", "stats/intervals.py", "outputs.py")),
    ],
)
def test_an_edit_to_the_scoring_or_the_catalogue_runs_no_model(run, shared_checkout, file, text):
    with appended(shared_checkout / LIBRARY / file, f"\n{text}\n"):
        # A new data set in the catalogue takes effect only if the edited copy is executed.
        rules = jobs_by_table(succeed(shared_checkout, run.config, *STUDIES, "--dry-run")).keys() - set(STUDIES)
    assert "tables/usable_information" in rules
    assert [rule for rule in rules if not rule.startswith(("tables/", "render_", "export_subsets"))] == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"figures": {"palette": "deep"}}, {"render_figure": 11}),
        ({"device": "cpu", "save_every": 1, "slurm": {"partition": "long"}, "cache_dir": "elsewhere"}, {}),
        ({"data_study": {"training_by_task": {"cb": {"epochs": 4}}}}, {"train_transfer": 2, **TABLE_6}),
        ({"data_study": {"seeds": [2]}}, DATA_STUDY_TABLES),
        (
            {"data_study": {"seeds": [1, 2, 3]}},
            {"train_nli": 2, "train_hypothesis_only": 2, "train_transfer": 8, **DATA_STUDY_TABLES},
        ),
        (
            {"data_study": {"datasets": ["none", "base", "contrast", "edit_other"]}},
            {"read_split": 2, "survey": 1, "train_nli": 2, "train_hypothesis_only": 2, "train_transfer": 16}
            | {
                "tables/examples": 1,
                **tables("text_statistics", "word_label_pmi"),
                "tables/word_label_z": 1,
                "render_figure": 1,
            }
            | {"audit_dataset": 1, **AUDIT_TABLES, "tables/repeated_rows": 1}
            | {**DATA_STUDY_TABLES, "export_subsets": 1, "render_table": 13},
        ),
        ({"neuron_study": {"grouping": "swapped"}}, {**ACTIVATIONS, "render_figure": 2}),
        ({"neuron_study": {"whole_model": {"largest_probe": 2}}}, PROBES),
        (
            {"neuron_study": {"whole_model": {"min_share": 0.2}}},
            {"tables/not_neurons": 1, "tables/mediation_directions": 1, "render_table": 1, "render_figure": 1},
        ),
    ],
)
def test_a_changed_setting(run, shared_checkout, values, expected):
    assert planned(shared_checkout, with_values(run.config, values)) == expected


@pytest.mark.full
def test_a_new_task_adds_only_its_own_runs(run, checkout):
    for path in ("data/tasks/wsc.*", "transfer/*/*/*/wsc/*", "receipts/read/wsc.json", "receipts/transfer/**/wsc.json"):
        for file in list((checkout / "out").glob(path)):
            file.unlink()
    succeed(checkout, with_values(run.config, {"data_study": {"tasks": ["cb", "rte"]}}), "transfer")
    more = with_values(run.config, {"data_study": {"tasks": ["cb", "rte", "wsc"]}})
    assert planned(checkout, more) == {"read_task": 1, "train_transfer": 2, **TABLE_6}


def test_a_changed_local_encoder_retrains(run, shared_checkout):
    with appended(shared_checkout / "bert/config.json", "\n"):
        assert planned(shared_checkout, run.config) == {"fetch_encoder": 1, **NEURON_STUDY}


@pytest.mark.parametrize("damage", ["cut short", "no receipt"])
def test_a_half_written_output_is_not_taken_for_a_result(run, checkout, damage):
    if damage == "no receipt":
        (checkout / "out/receipts/transfer/roberta/base/seed1/cb.json").unlink()
    else:
        logits = checkout / "out/transfer/roberta/base/seed1/cb/logits.tsv"
        logits.write_text("".join(logits.read_text().splitlines(keepends=True)[:-3]))
    assert planned(checkout, run.config) == {"train_transfer": 1, **TABLE_6}


def test_a_forced_job_takes_its_dependants_with_it(run, shared_checkout):
    found = planned(shared_checkout, run.config, "transfer", "--forcerun", "out/nli/roberta/base/seed1/run.json")
    assert found == {"train_nli": 1, "train_transfer": 8, **TABLE_6, "transfer": 1}


def test_deleted_weights_are_remade_only_when_they_are_needed(run, checkout):
    for path in list((checkout / "out").rglob("model.safetensors")):
        path.unlink()
    shutil.rmtree(checkout / "out/nli/roberta/base/seed1/encoder")
    assert planned(checkout, run.config) == {}
    (checkout / "out/transfer/roberta/base/seed1/cb/logits.tsv").unlink()
    (checkout / "out/tables/transfer.tsv").unlink()
    assert planned(checkout, run.config, "transfer") == {"train_nli": 1, "train_transfer": 8, **TABLE_6, "transfer": 1}


def test_a_harmless_edit_can_be_accepted(run, checkout):
    (checkout / LIBRARY / "training/extra.py").write_text("SIZE = 1\n")
    append(checkout / LIBRARY / "training/loop.py", "\nfrom nlilab.training import extra\n")
    append(checkout / LIBRARY / "papers/results/protocols.py")
    assert "train_nli: code changed (nlilab/training/extra.py, nlilab/training/loop.py)" in plan(checkout, run.config)

    module(checkout, "reruns.accept", checkout / "out", "workflow/scripts/nlilab/training/loop.py")
    assert planned(checkout, run.config) == {"tables/protocols": 1, "render_figure": 1}
    receipt = json.loads((checkout / "out/receipts/models/binary.json").read_text())
    assert list(receipt["ran_with"]) == ["nlilab/training/loop.py"]
    append(checkout / LIBRARY / "training/extra.py")
    assert planned(checkout, run.config)["train_nli"] == 4


@pytest.mark.full
def test_a_rerun_that_did_not_finish_can_be_undone(run, checkout):
    folder = checkout / "out/nli/roberta/base/seed1"
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    diverging = with_values(run.config, {"data_study": {"training_by_task": {"nli": {"learning_rate": 1e30}}}})
    assert snakemake(checkout, diverging, "out/nli/roberta/base/seed1/run.json")[0] != 0
    assert planned(checkout, run.config)["train_nli"] == 1

    module(checkout, "reruns.restore", checkout / "out")
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    assert planned(checkout, run.config) == {}


@pytest.mark.full
def test_an_edit_to_a_reader_that_changes_no_example_trains_nothing_after_prepare(run, checkout):
    append(checkout / LIBRARY / "data/releases/readers.py")
    assert planned(checkout, run.config)["train_nli"] == 4
    assert jobs(succeed(checkout, run.config, "prepare"))["read_split"] == 9
    assert planned(checkout, run.config) == {}


@pytest.mark.full
def test_weights_are_kept_when_asked(run, checkout):
    keeping = with_values(run.config, {"data_study": {"keep_weights": ["transfer"]}})
    succeed(checkout, keeping, "out/transfer/roberta/base/seed1/cb/run.json")
    with safe_open(checkout / "out/transfer/roberta/base/seed1/cb/encoder/head.safetensors", "pt") as head:
        assert json.loads(head.metadata()["labels"]) == ["entailment", "neutral", "contradiction"]
    assert (checkout / "out/transfer/roberta/base/seed1/cb/encoder/model.safetensors").exists()
    assert not [path for path in (checkout / "out/replaced").rglob("*") if path.is_file()]
    # The run gave the same numbers again, so nothing after it is out of date.
    assert planned(checkout, run.config) == {}


@pytest.mark.full
def test_figures_are_redrawn_from_a_copy_of_the_tables_alone(run, tmp_path):
    shutil.copytree(run.results / "tables", tmp_path / "out/tables", copy_function=shutil.copy)
    style = {"width": 3.5, "height": 6, "font": "DejaVu Serif", "palette": ["#ff0000", "#00ff00", "k", "b"]}
    config = {"redraw": True, "data_dir": "not/here", "figures": style}
    assert jobs(succeed(tmp_path, config, "neuron_effects")) == {"render_figure": 1, "neuron_effects": 1}
    image = imread(tmp_path / "out/figures/neuron_effects.png")
    assert image.shape[0] > 1.5 * image.shape[1]
    assert (image[..., :3] == [1, 0, 0]).all(axis=-1).any()
    assert b"DejaVuSerif" in (tmp_path / "out/figures/neuron_effects.pdf").read_bytes()

    status, output = snakemake(tmp_path, {}, "neuron_effects")
    assert status != 0
    assert "Set redraw=true" in output
    for style, problem in [({"font": "Nonesuch"}, "no font named 'Nonesuch'"), ({"height": 1}, "leave no room")]:
        status, output = snakemake(tmp_path, {**config, "figures": style}, "neuron_effects")
        assert status != 0
        assert problem in output
