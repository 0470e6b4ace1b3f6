"""nlilab outside its checkout: installed from a wheel or a git URL, and as another workflow's module."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from nlilab.cli.workflow_commands import snakemake_arguments
from running import ROOT, jobs

OWN = "datasets: {mine: {train: mine.tsv}}\ncorpus: none\n"


def not_source(folder, names):
    """The package has folders called results too."""
    outputs = ["results"] if Path(folder) == ROOT else []
    return shutil.ignore_patterns(".*", "__pycache__", *outputs)(folder, names)


def call(folder, *line):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        line, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout[-5000:]
    return done.stdout


@pytest.fixture
def work(tmp_path, corpus):
    (folder := tmp_path / "my work").mkdir()
    shutil.copy(corpus / "new-protocols/base/val.tsv", folder / "mine.tsv")
    return folder


@pytest.mark.full
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_installed_command_runs_in_any_folder(way, work, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=not_source)
    shutil.copy(ROOT / ".gitignore", source)
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    if way == "wheel":
        call(tmp_path, *pip, "wheel", *offline, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        for step in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test"]):
            call(source, "git", *step)
        package = f"git+{source.as_uri()}"
    # A new environment that borrows this one's dependencies, but not its link to the checkout.
    venv.create(home := tmp_path / "environment")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    call(tmp_path, home / "bin/python", "-m", "pip", "install", *offline, "--ignore-installed", package)
    shutil.rmtree(source)

    nlilab = home / "bin/nlilab"
    call(work, nlilab, "init")
    with (work / "config/config.yaml").open("a") as config:
        config.write(OWN)
    assert subprocess.run([nlilab, "init"], cwd=work, capture_output=True).returncode == 1
    call(work, nlilab, "run", "word_label_pmi")
    table = (work / "results/laptop/tables/word_label_pmi.md").read_text()
    assert "| never | contradiction |" in table
    assert "Synthetic" not in table
    assert jobs(call(work, nlilab, "run", "word_label_pmi", "--dry-run")) == {}

    bundled = packages / "nlilab/checkout"
    for folder in ("envs", "profiles", "config", "workflow/rules"):
        for path in set((ROOT / folder).rglob("*")) - {ROOT / "config/schema.json"}:  # which `make env` writes
            assert (bundled / path.relative_to(ROOT)).exists()
    imported = call(work, home / "bin/python", "-c", "import nlilab.storage as storage; print(storage.__file__)")
    assert imported.strip() == str(packages / "nlilab/storage.py")
    assert "never" in call(work, nlilab, "audit", "mine.tsv", "--out", "audited")
    assert (work / "audited/report.html").is_file()


def test_the_command_adds_only_what_the_user_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert snakemake_arguments(["pairs", "-n"])[2:4] == ["--cores", "all"]
    assert "all" not in snakemake_arguments(["-c2"])
    on_slurm = snakemake_arguments(["--profile", "profiles/slurm"])
    assert ("all" in on_slurm, on_slurm[-1]) == (False, str(ROOT / "profiles/slurm"))


HOST = """
from nlilab.bundle import SNAKEFILE

rule top_word:
    input: "audit/tables/word_label_pmi.tsv", "title.txt"
    output: "top.txt"
    shell: "cat {input[1]} > {output}; sed -n 2p {input[0]} >> {output}"

module nlilab:
    snakefile: SNAKEFILE
    config: {"results_dir": "audit", "corpus": "none", "datasets": {"mine": {"train": "mine.tsv"}}}

use rule * from nlilab as nlilab_*

onstart:
    nlilab.onstart()
"""


@pytest.mark.full
def test_as_a_module_it_keeps_its_own_rules_for_reruns_and_leaves_the_hosts_alone(work):
    (work / "Snakefile").write_text(f"import sys\nsys.path.insert(0, {str(ROOT / 'src')!r})\n{HOST}")
    (work / "title.txt").write_text("First\n")
    snakemake = [sys.executable, "-m", "snakemake", "--cores", "2"]
    call(work, *snakemake)
    assert (work / "top.txt").read_text().startswith("First\nmine\t")
    assert (work / "audit/config.yaml").is_file()

    (work / "title.txt").write_text("Second\n")
    (work / "mine.tsv").touch()
    os.utime(work / "audit/data/own/mine.train.jsonl", (0, 0))
    assert jobs(call(work, *snakemake, "--dry-run")) == {"top_word": 1}
    (work / "mine.tsv").write_text((work / "mine.tsv").read_text().replace("pilot", "poet"))
    assert jobs(call(work, *snakemake, "--dry-run"))["nlilab_read_own_dataset"] == 1
