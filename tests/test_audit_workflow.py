"""The audit in the workflow: a set with writers and votes, one that is not NLI, a data map, and filtering."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import architectures
import nlilab
import null_sets
from crowds import crowd, reviews
from evidence import check_folder
from nlilab import InputError
from nlilab.storage import parse_table, read_table
from nlilab.wiring import targets
from nlilab.wiring.config import load_config
from nlilab.wiring.grid import Grid
from running import append, jobs, snakemake, succeed

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def project(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("audited")
    shutil.copytree(encoders["bert"], folder / "bert")
    crowd(600).to_csv(folder / "train.csv", index=False)
    crowd(150, seed=1, votes=True).drop(columns="worker").to_json(folder / "val.jsonl", orient="records", lines=True)
    crowd(90, seed=2).to_csv(folder / "test.csv", index=False)
    reviews(300).to_csv(folder / "reviews.csv", index=False)
    config = {
        "corpus": "none",
        "report_on": ["audit"],
        "datasets": {
            "mine": {"train": "train.csv", "validation": "val.jsonl"},
            "reviews": {"train": "reviews.csv", "nli": False},
        },
        "data_study": {
            "datasets": [],
            "encoders": ["bert"],
            "training": {"learning_rate": 3e-3, "precision": "fp32", "epochs": 1},
        },
        "evaluation": {"sets": ["test.csv"]},
        "audit": {"filter": ["mine"], "data_map": ["reviews"], "epochs": 3, "review": 20},
    }
    output = succeed(folder, config, "audit", "report")

    def table(name, dataset=None):
        rows = read_table(folder / f"out/tables/{name}.tsv")
        return rows[rows["dataset"] == dataset].reset_index(drop=True) if dataset else rows

    return SimpleNamespace(folder=folder, results=folder / "out", config=config, output=output, table=table)


def test_it_gives_the_numbers_of_the_function(project):
    ours = nlilab.audit({"train": project.folder / "train.csv", "dev": project.folder / "val.jsonl"})
    for name in ("data_overview", "repeated_rows", "shortcut_baselines", "shortcut_phrases", "annotator_shortcuts"):
        numbers = list(ours.tables[name].select_dtypes("number"))
        theirs = project.table(name, "mine")[numbers]
        pd.testing.assert_frame_equal(theirs, ours.tables[name][numbers], atol=1e-6, check_dtype=False)
    assert project.table("annotator_agreement")["value"].item() == ours.tables["annotator_agreement"]["value"].item()
    assert list(project.table("suspect_labels", "mine")["hypothesis"]) == list(
        ours.tables["suspect_labels"]["hypothesis"]
    )
    assert "- In mine, the label can be told from the hypothesis alone" in project.output


def test_every_finding_agrees_with_its_evidence(project):
    assert {"data_map", "filtered_accuracy", "filtered_shortcuts"} <= check_folder(project.results)


def test_writers_are_named_only_in_the_private_folder(project):
    assert "w-careless" in (project.results / "private/mine.annotators.tsv").read_text()
    shared = [
        project.results / "report.html",
        project.results / "data_card.md",
        *project.results.glob("[at]*/**/*.tsv"),
    ]
    assert [path for path in shared if "w-careless" in path.read_text()] == []


def test_a_set_that_is_not_nli_is_audited_and_mapped_and_kept_out_of_the_studies(project):
    assert list(project.table("shortcut_baselines", "reviews")["inputs"]) == ["majority", "length"]
    assert len(project.table("word_label_z", "reviews"))
    assert project.table("word_label_pmi", "reviews").empty
    assert not (project.results / "nli/bert/reviews").exists()
    epochs, mapped = read_table(project.results / "maps/bert/reviews/epochs.tsv"), project.table("data_map")
    gold = epochs.set_index("id").loc[mapped["id"], ["gold_1", "gold_2", "gold_3"]].to_numpy()
    np.testing.assert_allclose(mapped[["confidence", "variability"]].T, [gold.mean(axis=1), gold.std(axis=1)])
    assert len(mapped) == 270
    assert (project.results / "figures/data_map.pdf").is_file()


def test_the_filtered_set_is_the_functions_and_is_trained_beside_a_random_sample(project):
    kept = nlilab.z_filter(pd.read_csv(project.folder / "train.csv")).data.reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(project.results / "filtered/mine/data/train.csv"), kept)
    copies = project.results / "filtered/mine/data"
    assert (copies / "val.jsonl").read_bytes() == (project.folder / "val.jsonl").read_bytes()
    for role in ("filtered", "random"):
        run = json.loads((project.results / f"nli/bert/mine_{role}/seed1/run.json").read_text())
        assert run["training_labels"] == kept["label"].value_counts().to_dict()

    (row,), gold = project.table("filtered_accuracy").itertuples(), pd.read_csv(project.folder / "test.csv")["label"]
    right = {
        name: 100
        * (
            read_table(next(project.results.glob(f"evaluations/*-{name}--seed1/test*/predictions.tsv")))["predicted"]
            == gold
        ).mean()
        for name in ("mine", "mine_filtered", "mine_random")
    }
    assert [row.whole, row.filtered, row.random] == pytest.approx(list(right.values()))
    assert row.value == pytest.approx(right["mine_filtered"] - right["mine_random"])
    assert "in place of a random sample of its size" in (project.results / "report.html").read_text()


def test_translations_make_no_shortcut_before_or_after_filtering(tmp_path):
    null_sets.grouped_translations(np.random.default_rng(0)).to_csv(tmp_path / "train.csv", index=False)
    crowd(30).to_csv(tmp_path / "val.csv", index=False)
    config = {"corpus": "none", "data_study": {"datasets": []}, "audit": {"filter": ["mine"]}}
    config["datasets"] = {"mine": {"train": "train.csv", "validation": "val.csv"}}
    succeed(tmp_path, config, "out/tables/filtered_shortcuts.tsv")
    table = read_table(tmp_path / "out/tables/filtered_shortcuts.tsv").query("inputs == 'hypothesis'")
    assert list(table["role"]) == ["whole", "filtered", "random"]
    assert not table["significant"].any()
    assert not table["phrases"].any()


def test_a_filtered_file_that_was_edited_is_not_replaced(project, tmp_path):
    shutil.copytree(project.folder, tmp_path, dirs_exist_ok=True)
    append(copy := tmp_path / "out/filtered/mine/data/train.csv", "mine,a,b,neutral,me,\n")
    status, output = snakemake(tmp_path, project.config, "audit_files", "--forcerun", "export_filtered")
    assert (status, "train.csv has been edited" in output) == (1, True)
    assert copy.read_text().endswith("neutral,me,\n")


def test_a_model_is_added_without_training_again_and_decisions_outlast_it(project, tmp_path):
    shutil.copytree(project.folder, tmp_path, dirs_exist_ok=True)
    book = load_workbook(sheet := tmp_path / "out/review/mine/review.xlsx")
    book["Review"].cell(2, [cell.value for cell in book["Review"][1]].index("decision") + 1, "drop the row")
    book.save(sheet)
    before = sheet.read_bytes()
    architectures.save(architectures.build("deberta-v2"), tmp_path / "judge")
    audit = project.config["audit"] | {"model": "judge", "skip": ["reviews"], "filter": []}
    output = succeed(tmp_path, project.config | {"audit": audit}, "audit_files")
    assert jobs(output)["score_audited"] == jobs(output)["audit_words"] == 1
    assert read_table(tmp_path / "out/tables/word_label_z.tsv").query("dataset == 'reviews'")["significant"].any()
    assert not any(rule.startswith(("train_", "audit_d")) for rule in jobs(output))
    assert sheet.read_bytes() == before
    files = [tmp_path / "train.csv", tmp_path / "val.jsonl"]
    ours = nlilab.audit(files, model=tmp_path / "judge").tables["suspect_labels"]
    theirs = parse_table((tmp_path / "out/tables/suspect_labels.tsv").read_bytes())
    np.testing.assert_allclose(theirs["score"], ours["score"], atol=1e-4)
    assert "drops 1 row" in repr(nlilab.apply_review(sheet, files))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"audit": {"filter": ["bse"]}}, "audit.filter: unknown value 'bse'; did you mean 'base'"),
        ({"audit": {"data_map": ["contrast"]}}, "audit.data_map: unknown value 'contrast'"),
        ({"audit": {"filter": ["base"], "skip": ["base"]}}, "audit.skip has base"),
        ({"audit": {"epoch": 3}}, "unknown key audit.epoch; did you mean 'epochs'"),
        ({"audit": {"filter": ["x"]}, "datasets": {"x": {"train": "x.csv", "nli": "false"}}}, "datasets.x is not NLI"),
        ({"audit": {"filter": ["base"]}, "datasets": {"base_random": {"train": "x.csv"}}}, "that name is taken"),
        ({"datasets": {"x": {"train": "x.csv", "labels": {0: "bad"}}}}, "labels has 'bad'.*set nli to false"),
    ],
)
def test_a_config_that_cannot_be_used(config, message):
    with pytest.raises(InputError, match=message):
        load_config(config)


def test_a_papers_set_can_be_filtered_and_what_needs_training_is_made_only_on_request(tmp_path):
    plain = Grid(load_config({"results_dir": str(tmp_path), "preset": "laptop"}))
    assert targets.obstacle(plain, "data_map") == "audit.data_map lists no data set"
    assert not targets.is_wanted(plain, "filtered_accuracy")
    config = load_config({"results_dir": str(tmp_path), "preset": "laptop", "audit": {"filter": ["base"]}})
    files = [path.as_posix() for path in targets.gathered(Grid(config), "filtered_accuracy").files]
    assert any("base_random--seed1/hans/" in path for path in files)
    assert load_config(config.model_dump()) == config
