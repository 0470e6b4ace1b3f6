"""Results folders that earlier releases really made, under the present code. `stored/store.py` makes one."""

import json
import tarfile

import numpy as np
import pandas as pd
import pytest
import yaml

from nlilab.reruns.code import Code
from nlilab.reruns.receipts import read_receipt
from nlilab.reruns.releases import is_numbered, present, released
from nlilab.storage import read_arrays, read_table
from running import ROOT, append, check_out, jobs, module, snakemake, succeed

ARCHIVES = sorted((ROOT / "tests/stored").glob("*.tar.xz"), key=lambda path: int(path.name.split("-")[0]))
CHEAP = ("tidy_", "render_", "write_", "survey", "audit_dataset", "export_subsets", "read_annotations", "judge", "all")
TRAININGS = {"train_nli": 4, "train_hypothesis_only": 3, "train_transfer": 24, "train_classifier": 2}
NEW = {"learn_directions": 2}
"""The jobs of results that the stored folders lack."""


def unpack(archive, folder):
    with tarfile.open(archive) as stored:
        stored.extractall(folder, filter="data")
    return yaml.safe_load((folder / "stored.yaml").read_text())


def costly(output):
    return {rule: count for rule, count in jobs(output).items() if not rule.startswith(CHEAP)}


def assert_same_table(now, then, **tolerance):
    """A later release may add columns, and reword caveats and notes."""
    columns = [column for column in then if "caveats" not in column and column != "note"]
    pd.testing.assert_frame_equal(now[columns], then[columns], check_dtype=False, **tolerance)


def comparable(name, now, then):
    """Both tables, without what version 0.1 left out, and without the intervals that it gave on too few premises."""
    if name == "nli_accuracy":
        now = now[(now["dataset"] != "ready") | now["evaluation"].isin(then["evaluation"])]
    if name == "comparison":  # it didn't count AdamW among the settings that are not the paper's
        now["reason"] = now["reason"].str.replace(", optimizer,", ",")
    if name == "not_neurons":  # it had a candidate, and so one neuron more
        keys = ["model", "pairs", "site", "block", "unit", "id"]
        now, then = now.sort_values(keys), then.merge(now[keys]).sort_values(keys).drop(columns=["rank", "candidate"])
    now, then = now.reset_index(drop=True), then.reset_index(drop=True)
    # A claim gives only its first reason, which is that the data is synthetic.
    few = now["caveats"].str.contains("too few") | (name == "claims") if "caveats" in now else False
    for end in then.filter(regex="(^|_)(low|high)$"):
        then[end] = then[end].mask(few & now[end].isna())
    if "stable" in then:
        then["stable"] = then["stable"].mask(few & then["stable"].notna(), False)
    return now, then.drop(columns="setting", errors="ignore")  # it quotes caveats


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_folder_opens_with_no_model_run_and_the_same_numbers(archive, tmp_path):
    config = unpack(archive, tmp_path)
    tables = {path: read_table(path) for path in tmp_path.glob("out/tables/*.tsv")}
    assert costly(succeed(tmp_path, config)) == NEW
    assert len(tables) > 25
    for path, then in tables.items():
        assert_same_table(*comparable(path.stem, read_table(path), then), rtol=1e-9, obj=path.name)
    assert (tmp_path / "out/report.html").is_file()
    assert jobs(succeed(tmp_path, config, "--dry-run")) == {}

    # Its models and its data serve new runs too, though the project now lies somewhere else.
    config["data_study"]["keep_weights"] = ["transfer"]
    assert jobs(succeed(tmp_path, config, "out/transfer/roberta/base/seed1/cb/run.json")) == {"train_transfer": 1}
    assert jobs(succeed(tmp_path, config, "out/transfer/roberta/none/seed1/cb/run.json")) == {"train_transfer": 1}


def test_a_stored_folder_of_the_paper_preset_keeps_its_optimizer_until_it_is_told_otherwise(tmp_path):
    unpack(ARCHIVES[0], tmp_path)
    config = yaml.safe_load((saved := tmp_path / "out/config.yaml").read_text()) | {"preset": "paper"}
    saved.write_text(yaml.safe_dump(config))
    output = succeed(tmp_path, config, "--dry-run")
    assert (jobs(output).keys() & TRAININGS, "uses AdamW" in output) == (set(), True)
    assert "uses AdamW" not in succeed(tmp_path, config | {"results_dir": "new"}, "--dry-run", "fetch")

    config["data_study"]["training"]["optimizer"] = "bert_adam"
    output = succeed(tmp_path, config, "--dry-run")
    assert (jobs(output)["train_transfer"], "settings changed (optimizer)" in output) == (24, True)


def without_offset(table):
    """The bias that two choices share has no gradient but rounding errors, which differ between processors."""
    if "logit_choice1" not in table:
        return table
    return table.assign(logit_choice1=0, logit_choice2=table["logit_choice2"] - table["logit_choice1"])


def test_the_numbers_are_those_of_the_latest_stored_folder(tmp_path):
    """If this fails and the change is meant, declare it in nlilab.reruns.releases.CHANGES, and store a new folder."""
    config = unpack(ARCHIVES[-1], tmp_path)
    then = (tmp_path / "out").rename(tmp_path / "then")
    receipts = {path.relative_to(then): read_receipt(path) for path in then.glob("receipts/**/*.json")}
    code = Code()
    receipts = {path: receipt for path, receipt in receipts.items() if is_numbered(code, receipt["step"])}
    assert {"train_task", "train_classifier", "sweep_pairs", "patch_neurons"} < {
        one["step"] for one in receipts.values()
    }
    succeed(tmp_path, config, *(f"out/{name}" for receipt in receipts.values() for name in receipt["outputs"]))
    for path, receipt in receipts.items():
        assert read_receipt(tmp_path / "out" / path)["method"] == receipt["method"], "store a new folder"
        for name in receipt["outputs"]:
            name += "/logits.tsv" * (then / name).is_dir()
            old, new = then / name, tmp_path / "out" / name
            if name.endswith(".jsonl"):
                assert new.read_bytes() == old.read_bytes(), name
            elif name.startswith("whole_model") and not name.endswith(("tokens.npz", "screen.npz")):
                continue  # on another processor, neurons that nearly tie can swap places: see below
            elif name.endswith(".npz"):
                for key, values in read_arrays(old).items():
                    if ("ready" in name, key) == (True, "indirect.head.1"):
                        continue  # that planted head feeds a ReLU at its very corner, so rounding decides its gradient
                    np.testing.assert_allclose(read_arrays(new)[key], values, atol=1e-4, rtol=1e-4, err_msg=name)
            elif name.endswith(".tsv") and old.exists() and not name.startswith("generated"):
                assert_same_table(*map(without_offset, map(read_table, (new, old))), atol=1e-3, obj=name)
    for name, key in {"singles": "exact", "groups": "exact", "probes": "right"}.items():
        for folder in then.glob("whole_model/*/*"):
            now = tmp_path / "out" / folder.relative_to(then)
            old, new = (np.abs(read_arrays(one / f"{name}.npz")[key]).mean() for one in (folder, now))
            assert new == pytest.approx(old, rel=0.01), name


def test_the_present_code_is_released():
    """Otherwise it would count as a user's edit, and rerun their results."""
    assert released() == present(Code()), "run `make release`; docs/extending.md says when that is safe"


@pytest.fixture
def upgraded(tmp_path):
    """The oldest folder in a new checkout, and a function that says what would run there."""
    config = unpack(ARCHIVES[0], check_out(tmp_path))
    return lambda: {rule: n for rule, n in costly(succeed(tmp_path, config, "--dry-run")).items() if rule not in NEW}


def test_a_users_edit_after_an_upgrade_reruns_what_it_affects_until_it_is_released(upgraded, tmp_path):
    append(tmp_path / "src/nlilab/tasks/wic.py")
    assert upgraded() == {"read_task": 1, "train_transfer": 3}
    append(tmp_path / "src/nlilab/training/loop.py")
    assert TRAININGS.items() <= upgraded().items()
    module(tmp_path, "reruns.releases")
    assert upgraded() == {}


def test_a_family_that_has_moved_is_still_watched_and_its_edit_can_be_accepted(upgraded, tmp_path):
    append(family := tmp_path / "src/nlilab/models/families/xlnet.py")
    assert upgraded() == {"fetch_encoder": 1, "train_nli": 1, "train_transfer": 8}
    module(tmp_path, "reruns.accept", tmp_path / "out", family)
    assert upgraded() == {}


def test_a_declared_change_reruns_only_its_own_jobs_and_says_why(upgraded, tmp_path):
    changes = (
        '[Change("sweep_pairs", "padding no longer counts"), Change("train_task", "a new head", "transfer/*/wsc")]'
    )
    append(tmp_path / "src/nlilab/reruns/releases.py", f"\nCHANGES += {changes}\n")
    assert upgraded() == {"sweep_pairs": 12, "train_transfer": 3}
    output = succeed(tmp_path, yaml.safe_load((tmp_path / "stored.yaml").read_text()), "--dry-run")
    assert "12 sweep_pairs: this version of nlilab computes it differently (padding no longer counts)" in output


@pytest.mark.parametrize("accepted", [False, True])
def test_a_result_of_code_that_was_edited_back_then_is_not_taken_for_the_releases(upgraded, tmp_path, accepted):
    path, name = tmp_path / "out/receipts/transfer/roberta/base/seed1/cb.json", "nlilab/training/loop.py"
    receipt = json.loads(path.read_text())
    receipt |= {"ran_with": {name: receipt["code"][name]}} if accepted else {}
    receipt["code"][name] = "0" * 16
    path.write_text(json.dumps(receipt))
    assert upgraded() == ({} if accepted else {"train_transfer": 1})


@pytest.mark.parametrize(("text", "message"), [('{"format": 99}', "a later version of nlilab"), ("{", "can't be read")])
def test_a_receipt_that_cannot_be_used_names_itself_and_nothing_runs(tmp_path, text, message):
    config = unpack(ARCHIVES[0], tmp_path)
    (tmp_path / "out/receipts/checksums.cache").write_text("{")  # only a cache, so it is no obstacle
    (tmp_path / "out/receipts/models/binary.json").write_text(text)
    status, output = snakemake(tmp_path, config)
    assert (status, message in output, "receipts/models/binary.json" in output) == (1, True, True)
    assert "Traceback" not in output
    assert (tmp_path / "out/models/binary/model.safetensors").exists()
