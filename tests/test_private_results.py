"""Outside `private/`, a workflow's results folder holds no path, no password and no worker's id."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import yaml

import architectures
from crowds import crowd
from nlilab import placeholders
from nlilab.data.releases.download import obtain
from nlilab.reruns.checksums import Checksums
from nlilab.reruns.job_requests import Request
from nlilab.reruns.ledger import Ledger
from nlilab.reruns.receipts import read_receipt, write_receipt
from nlilab.storage import read_record, read_table, write_record
from nlilab.wiring.config import load_config
from nlilab.wiring.grid import Grid
from planning import plan
from running import jobs, succeed
from secrets_in import files_holding
from test_download import serve

TARGETS = ("challenge_accuracy", "data_overview", "predictions")
MODEL = "/home/Jane Doe/models/bert"


def with_password(server):
    return server.url.replace("//", "//jane:hunter2@")


def config_by_absolute_paths(home, mirror):
    home.mkdir(parents=True)
    held = crowd(30).rename(columns={"worker": "WorkerId"})
    held.to_csv(home / "held.csv", index=False)
    held[["id"]].assign(predicted=held["label"]).to_csv(home / "saved.csv", index=False)
    (home / "rule.py").write_text('def predict(premise, hypothesis):\n    return "neutral"\n')
    architectures.save(architectures.build("bert"), home / "bert")
    return {
        "corpus": "none",
        "results_dir": str(home / "out"),
        "cache_dir": str(home / "cache"),
        "mirror": mirror,
        "datasets": {"mine": {"train": str(home / "held.csv")}},
        "evaluation": {
            "models": [str(home / name) for name in ("saved.csv", "rule.py:predict", "bert")],
            "sets": [str(home / "held.csv")],
            "by": ["WorkerId"],
        },
    }


@pytest.mark.full
def test_the_secrets_of_the_config_and_the_data_are_only_under_private(tmp_path, server):
    config = config_by_absolute_paths(tmp_path / "Jane Secretova/study", with_password(server))
    results = Path(config["results_dir"])
    succeed(tmp_path, config, *TARGETS)
    for secret in ("Secretova", "hunter2", "w-careless"):
        assert {name.split("/")[0] for name in files_holding(secret, results)} == {"private"}, secret
        assert [path for path in results.rglob("*") if secret in str(path.relative_to(results))] == []

    (key_file,) = results.glob("private/test/held*.tsv")
    key, shown = read_table(key_file), read_table(results / "tables/challenge_accuracy.tsv")
    assert set(key["name"]) == {"w-careful", "w-careless", "w-steady"}
    assert set(shown.loc[shown["by"] == "WorkerId", "category"]) == set(key["annotator"])

    saved = yaml.safe_load((results / "config.yaml").read_text())
    assert jobs(plan(tmp_path, saved | {"results_dir": str(results)}, *TARGETS)) == {}
    shutil.rmtree(results / "private")
    assert jobs(plan(tmp_path, config, *TARGETS)) == {}


def test_scorings_that_an_earlier_release_named_after_a_whole_path_stay_in_use(tmp_path):
    config = load_config(config_by_absolute_paths(tmp_path / "home", None))
    model, test = Grid(config).evaluated[0], Grid(config).test_sets[0]
    former = [replace(stored, shows_path=True).key for stored in (model, test)]
    assert ["--home--" in key for key in (model.key, test.key, *former)] == [False, False, True, True]
    Path(config.results_dir, "evaluations", *former).mkdir(parents=True)
    assert [Grid(config).evaluated[0].key, Grid(config).test_sets[0].key] == former


def test_a_studys_folders_show_only_the_end_of_a_models_path_unless_they_are_stored_under_all_of_it(tmp_path):
    grid = Grid(load_config({"results_dir": str(tmp_path)}))
    key = grid.key_of(MODEL)
    assert key.startswith("bert-")
    assert key != grid.key_of("/home/Jane Doe/others/bert")
    assert grid.key_of("models/bert") == "models--bert"
    write_receipt(tmp_path / "receipts/encoders/data_study/home--Jane--Doe--models--bert.json", {})
    assert grid.key_of(MODEL) == "home--Jane--Doe--models--bert"


def test_the_record_of_a_download_has_the_mirror_without_its_password(server, tmp_path):
    write_record(tmp_path / "origin.json", obtain(serve(server), tmp_path / "file", tmp_path, with_password(server)))
    assert read_record(tmp_path / "origin.json")["url"].startswith(server.url)
    assert "hunter2" not in (tmp_path / "origin.json").read_text()


def test_a_record_with_a_placeholder_reads_back_and_means_what_an_older_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(placeholders, "_IN_FORCE", {})
    record = {"name": MODEL, "caveats": [f"{MODEL} is weak, and {MODEL}-large is not."]}
    write_record(older := tmp_path / "older.json", record)
    placeholders.use_placeholders_for([MODEL, f"{MODEL}-large"])
    write_record(newer := tmp_path / "newer.json", record)
    assert ("Jane" in older.read_text(), "Jane" in newer.read_text()) == (True, False)
    assert read_record(newer) == read_record(older)
    assert Checksums(tmp_path / "cache").meaning(newer) == Checksums(tmp_path / "cache").meaning(older)


def test_a_receipt_hides_a_path_and_still_tells_it_from_another(tmp_path):
    def fetching(name):
        return Request(str(tmp_path / "logs/encoder.log"), {"step": "fetch_encoder", "name": name}, [], [])

    ledger, path = Ledger(tmp_path), tmp_path / "receipts/encoder.json"
    ledger.close(fetching(MODEL), [])
    assert "Jane" not in path.read_text()
    assert ledger.reason_to_rerun(fetching(MODEL)) is None
    assert ledger.reason_to_rerun(fetching("/home/John/models/bert")) == "settings changed (name)"

    write_receipt(path, read_receipt(path) | {"format": 2, "settings": {"name": MODEL}})  # as 0.2 wrote it
    assert ledger.reason_to_rerun(fetching(MODEL)) is None


def test_the_cache_of_checksums_holds_no_path_and_drops_an_older_ones(tmp_path):
    (cache := tmp_path / "checksums.cache").write_text(json.dumps({MODEL: [[1, 2, 3], "0"]}))
    checksums = Checksums(cache)
    checksum = checksums.of(pd.__file__)  # a file that has long been left alone
    checksums.remember()
    assert (checksum in cache.read_text(), "/" in cache.read_text()) == (True, False)
