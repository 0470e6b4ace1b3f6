"""The workflow replaces no file that is someone's work."""

import shutil

import pytest
import yaml

from crowds import crowd
from nlilab.output_folder import OutputFolder
from nlilab.reruns.migrations.folders import keep_unlisted_folders
from nlilab.wiring.config_place import ConfigPlace
from running import jobs, snakemake, succeed

CONFIG = {"preset": "laptop", "corpus": "none", "datasets": {"mine": {"train": "mine.csv"}}}
SAVED = "preset: demo\ncache_dir: /home/a/cache\npalette: '#0173b2'\nneuron_study: {}\n"


def save(results, text):
    with ConfigPlace(results).writing() as path:
        path.write_text(text)
    return path.name


def test_a_saved_config_is_replaced_until_it_is_edited(tmp_path):
    assert [save(tmp_path, text) for text in ("first", "second")] == ["config.yaml"] * 2
    assert not ConfigPlace(tmp_path).is_taken([])
    (edited := tmp_path / "config.yaml").write_text("second, edited")
    assert ConfigPlace(tmp_path).is_taken([])
    assert not ConfigPlace(tmp_path).is_taken([edited])
    assert [save(tmp_path, text) for text in ("third", "fourth")] == ["config-2.yaml"] * 2
    assert edited.read_text() == "second, edited"


@pytest.mark.parametrize(
    ("text", "has_receipts"), [(SAVED, False), ("preset: laptop\n", True), (f"{SAVED}# Why", True)]
)
def test_a_strangers_config_is_not_taken_for_an_earlier_versions(tmp_path, text, has_receipts):
    (tmp_path / "config.yaml").write_text(text)
    if has_receipts:
        (tmp_path / "receipts").mkdir()
    assert ConfigPlace(tmp_path).is_taken([])


def test_the_config_that_an_earlier_version_saved_moves_to_the_private_folder(tmp_path):
    (tmp_path / "receipts").mkdir()
    (tmp_path / "config.yaml").write_text(SAVED)
    assert not ConfigPlace(tmp_path).is_taken([])
    assert save(tmp_path, "new") == "config.yaml"
    assert (tmp_path / "private/earlier_config.yaml").read_text() == SAVED


def test_filtered_files_whose_edits_nothing_could_tell_are_kept(tmp_path):
    (unlisted := tmp_path / "filtered/earlier/data").mkdir(parents=True)
    (unlisted / "train.csv").write_text("edited")
    with OutputFolder(listed := tmp_path / "filtered/later/data", "filtered data").writing() as folder:
        (folder / "train.csv").write_text("as written")
    (copy,) = keep_unlisted_folders(tmp_path, [str(unlisted), str(listed)])
    assert (copy / "train.csv").read_text() == "edited"
    assert copy == tmp_path / "private/earlier/filtered/earlier/data"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    crowd(30).to_csv(folder / "mine.csv", index=False)
    succeed(folder, CONFIG, "text_statistics")
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.mark.full
def test_one_run_names_an_edited_table_a_strangers_and_an_edited_config_and_replaces_none(folder):
    mine = [folder / "out" / name for name in ("tables/text_statistics.tex", "tables/examples.md", "config.yaml")]
    for path in mine:
        path.write_text("preset: laptop\n")
    status, output = snakemake(folder, CONFIG, "text_statistics", "examples")
    assert status != 0
    assert "text_statistics.tex has been edited" in output
    assert "examples.md is not a file that nlilab wrote" in output
    assert "config.yaml is not as nlilab wrote it" in output
    assert {path.read_text() for path in mine} == {"preset: laptop\n"}

    for path in mine:
        path.unlink()
    assert jobs(succeed(folder, CONFIG, "text_statistics", "examples"))["render_table"] == 2


@pytest.mark.full
def test_an_edited_config_that_the_run_reads_stays(folder):
    saved = folder / "out/config.yaml"
    saved.write_text(edited := saved.read_text() + "# A note.\n")
    succeed(folder, {}, "examples", "--configfile", saved)
    assert saved.read_text() == edited
    assert yaml.safe_load((folder / "out/config-2.yaml").read_text())["datasets"] == yaml.safe_load(edited)["datasets"]


@pytest.mark.full
def test_an_input_is_not_replaced_under_another_name(folder):
    table = folder / "out/tables/examples.tsv"
    crowd(30).to_csv(table, sep="\t", index=False)
    before = table.read_bytes()
    status, output = snakemake(folder, CONFIG | {"datasets": {"mine": {"train": str(table)}}}, "examples")
    assert status != 0
    assert "examples.tsv is, or holds, one of the files to read" in output
    assert table.read_bytes() == before
