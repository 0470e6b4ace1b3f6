"""`nlilab doctor`, against servers and programs of the tests' own. tests/deploy has it on a real Slurm."""

import os
import re
import shutil
from types import SimpleNamespace

import pytest
import yaml

from nlilab.cli.workflow_commands import snakemake_arguments
from nlilab.data.releases.registry import DIAGNOSTIC, RELEASES
from nlilab.doctor import checkup, machine
from nlilab.errors import InputError
from nlilab.wiring import slurm

SINFO = "short*|up|4:00:00|64000|(null)\\ngpu|up|2-00:00:00|8000+|gpu:a100:4\\nold|down|infinite|1|gpu:1\\n"


@pytest.fixture
def doctor(tmp_path, monkeypatch, capsys, encoders, server):
    """Gives the line of each check, by its name, and the last line as `verdict`."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(encoders["bert"], "bert")
    study = {"encoders": ["bert"], "datasets": ["base"], "tasks": []}
    base = {"preset": "laptop", "mirror": server.url, "cache_dir": "cache", "device": "cpu", "data_study": study}
    base["neuron_study"] = {"models": [], "pairs": ["published"]}

    def check(*options, step=False, **config):
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(base | config))
        with monkeypatch.context() as patch:
            if not step:  # it starts Python anew
                patch.setattr(machine, "training_step", lambda *_, **__: "passed over")
            try:
                checkup.check_up(snakemake_arguments(["--configfile", "mine.yaml", *options]))
            except InputError as error:
                print(f"Error: {error}")
        *lines, verdict = capsys.readouterr().out.replace("\n" + " " * 8, " ").splitlines()[1:]
        return {line[8:].split(":")[0]: line for line in lines} | {"verdict": verdict}

    return check


@pytest.mark.full
def test_each_source_is_tried_and_nothing_is_downloaded(doctor, server, tmp_path):
    lines = doctor()
    assert lines["Data base_train.tsv"].startswith("FAILED")
    assert "status 404" in lines["Data base_train.tsv"]
    assert "save it as cache/downloads/base_train.tsv" in lines["Data base_train.tsv"]
    assert "base_train.tsv" in lines["verdict"]

    for release in RELEASES.values():
        (server.folder / release.download.name).touch()
    lines = doctor(step=True)
    assert lines["verdict"].startswith("Ready")
    assert "a step of bert on 32 inputs of 128 pieces took" in lines["Device"]
    assert {path.name for path in tmp_path.iterdir()} == {"bert", "mine.yaml", "served"}


def test_a_file_in_the_cache_counts_only_if_it_is_the_release(doctor, tmp_path, real_data):
    (cache := tmp_path / "cache/downloads").mkdir(parents=True)
    shutil.copy(real_data / DIAGNOSTIC, cache)
    (cache / "base_train.tsv").write_text("something else")
    lines = doctor()
    assert lines["Data diagnostic-full.tsv"].endswith("in the cache.")
    assert lines["Data base_train.tsv"].startswith("FAILED")


def test_what_a_data_dir_lacks_is_named(doctor, corpus, tmp_path):
    data = shutil.copytree(
        corpus,
        tmp_path / "data",
    )
    assert doctor("--config", "data_dir=data")["verdict"].startswith("Ready")
    (data / "SYNTHETIC").unlink()
    (data / DIAGNOSTIC).unlink()
    assert f"no {DIAGNOSTIC} Add those files, set download_missing=true" in doctor(data_dir="data")["Data"]
    lines = doctor(data_dir="data", download_missing=True)
    failed = [name for name, line in lines.items() if line.startswith("FAILED")]
    assert failed == ["Data diagnostic-full.tsv", "Contents"]


def test_a_partial_or_altered_file_in_a_data_dir_fails(doctor, real_data, tmp_path):
    data = tmp_path / "data"
    for folder in ("new-protocols/base", "superglue/MultiRC", "glue", "negation", "challenge/monli"):
        shutil.copytree(real_data / folder, data / folder, copy_function=shutil.copyfile)
    study = {"encoders": ["bert"], "datasets": ["base"], "tasks": ["multirc"]}
    config = {"data_dir": "data", "data_study": study, "evaluation": {"sets": ["monli"]}}
    assert doctor(**config)["Contents"].startswith("ok")

    for name in ("superglue/MultiRC/val.jsonl", "challenge/monli/nmonli_test.jsonl"):
        (data / name).write_text("".join((data / name).read_text().splitlines(keepends=True)[:-1]))
    edited = data / "new-protocols/base/val.tsv"
    edited.write_bytes(edited.read_bytes().replace(b" the ", b" a "))
    lines = doctor(**config)
    assert "Contents" in lines["verdict"]
    assert re.search(r"MultiRC/val.jsonl has 9\d\d examples, and the release 953", lines["Contents"])
    assert "nmonli_test.jsonl has 199 examples, and the release 200" in lines["Contents"]
    assert "base/val.tsv has the release's number of examples, but not its sentences" in lines["Contents"]


def test_a_model_without_its_weights_fails(doctor, tmp_path):
    (tmp_path / "bert/model.safetensors").unlink()
    assert doctor()["Model bert"].startswith("FAILED")


def test_a_server_that_never_answers_is_given_up_on(doctor, monkeypatch):
    monkeypatch.setattr(checkup, "_PATIENCE", 0.2)
    monkeypatch.setattr("requests.get", lambda *_, **__: checkup.time.sleep(30))
    assert "no answer in 0.2 seconds" in doctor()["Data base_train.tsv"]


@pytest.mark.parametrize(
    ("free", "jobs", "said"), [(85, None, "Free some space"), (150, 100, "Add --jobs 5, or give results_dir 1,2.. GB")]
)
def test_the_disk_is_checked_against_the_papers_grid(tmp_path, monkeypatch, free, jobs, said):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free * 1e9))
    sizes = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
    large = {"model_type": "roberta", "vocab_size": 50_265, **sizes}
    grid = checkup._grid(SimpleNamespace(configfile=[], config=["preset=paper", f"results_dir={tmp_path}"]))
    # 60 checkpoints of 355 million weights are 85 GB.
    with pytest.raises(InputError, match=rf"keep about 8[5-9]\.\d GB.*up to 11\.4 GB.*{said}"):
        machine.disk(grid, dict.fromkeys(grid.encoders.values(), large), jobs)


def test_a_gpu_that_torch_cannot_use_fails_the_step(doctor, tmp_path, monkeypatch):
    pytest.importorskip("torch").cuda.is_available() and pytest.skip("needs a machine without CUDA")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Tesla V100-SXM2-32GB, 580.65.06'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert "Install the cu126 build" in doctor(step=True, device="auto")["Device"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "FAILED  Slurm: GPU jobs would go to short, which has no GPUs. Set slurm.gpu_partition to gpu."),
        ({"gpu_partition": "old"}, "which is not up. Its jobs would wait until it is. Set slurm.gpu_partition to gpu."),
        ({"partition": "shrot"}, "no partition 'shrot'. It has short, gpu, old"),
        ({"gpu_partition": "gpu"}, "240 minutes and 64,000 MB. GPU jobs go to gpu, and ask for at most 1,440 minutes"),
        ({"gpu_partition": "gpu", "max_minutes": 9000}, "at most 2,880 minutes and 8,000 MB"),
    ],
)
def test_slurms_partitions(doctor, tmp_path, monkeypatch, settings, said):
    (tmp_path / "sinfo").write_text(f"#!/bin/sh\nprintf '{SINFO}'\n")
    (tmp_path / "sinfo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(slurm, "partitions", slurm.partitions.__wrapped__)
    assert said in doctor("--profile", "profiles/slurm", device="cuda", slurm=settings)["Slurm"]
