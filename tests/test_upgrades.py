"""Results folders that earlier releases really made, under the present code. `stored/store.py` makes one."""

import json

import pytest
import yaml

from archives import ARCHIVES, jobs_run, unpack
from nlilab.papers.verdicts.paper_setting import OTHER_CONVENTIONS
from nlilab.reruns.code import Code
from nlilab.storage import read_table
from planning import plan
from release_gate import FROM_THE_SCREEN, compare
from running import append, check_out, count_as_released, jobs, module, snakemake, succeed
from same_numbers import differing_outputs, differing_tables
from secrets_in import files_holding

CHEAP = (
    "compute_table",
    "render_",
    "write_",
    "survey",
    "audit_",
    "export_",
    "read_annotations",
    "judge",
    "all",
    "recheck_",
)
TRAININGS = {"train_nli": 4, "train_hypothesis_only": 3, "train_transfer": 24, "train_classifier": 2}
OF_THE_WHOLE_MODEL = ("mediation_", "negation_probes", "not_neurons", "screen_agreement")
OF_PROBABILITIES = ("calibration.tsv", "predictions.tsv")
RUN_BY_THE_UPGRADE = {
    # Its patches had the old alignment, and it had no directions.
    "1-6205447": {"read_own_pairs": 1, **dict.fromkeys(("screen_neurons", "patch_tokens", *FROM_THE_SCREEN), 2)},
    # The workers of its test set get pseudonyms, two of its models are prompted, and one is a function.
    "2-2a4c72f": {"read_own_pairs": 1, "read_own_test_set": 3, "evaluate_model": 11, "match_predictions": 2},
    # Every upgrade reads a user's own files again.
    "3-a459ca4": {"read_own_pairs": 1, "read_own_test_set": 3, "match_predictions": 2},
}
"""Other than the cheap jobs. A folder that is not listed needs none."""


def costly(counts):
    return {rule: count for rule, count in counts.items() if not rule.startswith(CHEAP)}


@pytest.mark.full
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_folder_opens_with_no_training_and_the_same_numbers(archive, tmp_path):
    config, _ = unpack(archive, tmp_path), unpack(archive, tmp_path / "stored")
    then, now = tmp_path / "stored/out", tmp_path / "out"
    output = succeed(tmp_path, config)
    assert not any(rule.startswith("train_") for rule in jobs(output)), "nor may a dry run list one"
    assert costly(jobs_run(output)) == RUN_BY_THE_UPGRADE.get(archive.name.removesuffix(".tar.xz"), {})
    assert len(list(then.glob("tables/*.tsv"))) > 25
    differing = list(differing_tables(then, now, rtol=1e-9))
    if "patch_tokens" in jobs_run(output):
        # New patches agree only to rounding, which decides between neurons that tie. So their arrays are compared.
        differing = [line for line in differing if not line.startswith(OF_THE_WHOLE_MODEL) or "missing" in line]
        arrays = ("binary/negation/screen.npz", "binary/negation/tokens.npz", "ready/negation/tokens.npz")
        differing += differing_outputs(then, now, (f"whole_model/{name}" for name in arrays))
    if "evaluate_model" in jobs_run(output):
        # On another processor than the one that made the folder, new probabilities agree only to fp32's rounding.
        differing = [line for line in differing if not line.startswith(OF_PROBABILITIES)]
        differing += [line for line in differing_tables(then, now, atol=1e-5) if line.startswith(OF_PROBABILITIES)]
    assert differing == []
    verdicts = read_table(now / "tables/comparison.tsv").query("name == 'nli_accuracy' and verdict != 'not run'")
    assert set(verdicts["reason"].str.contains(OTHER_CONVENTIONS)) == {True}
    assert (now / "report.html").is_file()
    assert files_holding("may be wrong: ", now) == []
    assert jobs(plan(tmp_path, config)) == {}

    # Its models and its data serve new runs too, though the project now lies somewhere else.
    config["data_study"]["keep_weights"] = ["transfer"]
    records = [f"out/transfer/roberta/{dataset}/seed1/cb/run.json" for dataset in ("base", "none")]
    assert jobs(succeed(tmp_path, config, *records)) == {"train_transfer": 2}


@pytest.mark.full
def test_every_job_gives_the_numbers_of_the_latest_stored_folder(tmp_path):
    """If this fails and the change is meant, declare it in nlilab.reruns.releases.CHANGES, and store a new folder."""
    comparison = compare(tmp_path)
    assert {"train_task", "train_classifier", "sweep_pairs", "score_model", *FROM_THE_SCREEN} < comparison.rerun
    assert comparison.moved == {}
    assert comparison.unwatched == set()
    assert comparison.excused == set()


def test_the_steps_that_make_or_draw_tables_are_remade_by_upgrades():
    """One that lost its declaration would keep an earlier version's tables."""
    code = Code()
    cheap = ("tidy", "judge", "survey", "export_", "read_annotations", "read_audited", "render_", "write_", "audit_")
    remade = {step for step in code.scripts if not code.is_numbered(step)}
    assert remade == {"estimate", "publish_models", *(step for step in code.scripts if step.startswith(cheap))}


def test_the_present_code_is_released():
    """Otherwise it would count as a user's edit, and rerun their results."""
    assert Code().unreleased() == [], "run `make release`; docs/extending.md says when that is safe"


@pytest.fixture
def upgraded(tmp_path):
    """The oldest folder in a new checkout, and a function that says what would run there beyond the upgrade."""
    config = unpack(ARCHIVES[0], check_out(tmp_path))
    by_the_upgrade = costly(jobs(plan(tmp_path, config)))

    def further_jobs():
        planned = costly(jobs(succeed(tmp_path, config, "--dry-run")))
        return {rule: count for rule, count in planned.items() if count != by_the_upgrade.get(rule)}

    return further_jobs


@pytest.mark.full
def test_a_users_edit_after_an_upgrade_reruns_what_it_affects_until_it_is_released(upgraded, tmp_path):
    append(tmp_path / "src/nlilab/tasks/wic.py")
    assert upgraded() == {"read_task": 1, "train_transfer": 3}
    append(tmp_path / "src/nlilab/training/loop.py")
    assert TRAININGS.items() <= upgraded().items()
    count_as_released(tmp_path)
    assert upgraded() == {}


@pytest.mark.full
def test_a_family_that_has_moved_is_still_watched_and_its_edit_can_be_accepted(upgraded, tmp_path):
    append(family := tmp_path / "src/nlilab/models/families/xlnet.py")
    assert upgraded() == {"fetch_encoder": 1, "train_nli": 1, "train_transfer": 8}
    module(tmp_path, "reruns.accept", tmp_path / "out", family)
    assert upgraded() == {}


@pytest.mark.full
def test_a_declared_change_reruns_only_its_own_jobs_and_says_why(upgraded, tmp_path):
    changes = (
        '[Change("sweep_pairs", "padding no longer counts"), Change("train_task", "a new head", "transfer/*/wsc")]'
    )
    append(tmp_path / "src/nlilab/reruns/releases.py", f"\nCHANGES += {changes}\n")
    assert upgraded() == {"sweep_pairs": 12, "train_transfer": 3}
    output = succeed(tmp_path, yaml.safe_load((tmp_path / "stored.yaml").read_text()), "--dry-run")
    # The other three wait for the check of their pairs' file.
    assert "9 sweep_pairs: this version of nlilab computes it differently (padding no longer counts)" in output


@pytest.mark.full
@pytest.mark.parametrize("accepted", [False, True])
def test_a_result_of_code_that_was_edited_back_then_is_not_taken_for_the_releases(upgraded, tmp_path, accepted):
    path, name = tmp_path / "out/receipts/transfer/roberta/base/seed1/cb.json", "nlilab/training/loop.py"
    receipt = json.loads(path.read_text())
    receipt |= {"ran_with": {name: receipt["code"][name]}} if accepted else {}
    receipt["code"][name] = "0" * 16
    path.write_text(json.dumps(receipt))
    assert upgraded() == ({} if accepted else {"train_transfer": 1})


@pytest.mark.full
@pytest.mark.parametrize(("text", "message"), [('{"format": 99}', "a later version of nlilab"), ("{", "can't be read")])
def test_a_receipt_that_cannot_be_used_names_itself_and_nothing_runs(tmp_path, text, message):
    config = unpack(ARCHIVES[0], tmp_path)
    (tmp_path / "out/receipts/checksums.cache").write_text("{")  # only a cache, so it is no obstacle
    (tmp_path / "out/receipts/models/binary.json").write_text(text)
    status, output = snakemake(tmp_path, config)
    assert (status, message in output, "receipts/models/binary.json" in output) == (1, True, True)
    assert "Traceback" not in output
    assert (tmp_path / "out/models/binary/model.safetensors").exists()
