"""Every kind of job, on tiny inputs, in the conda environment that its rule names."""

import os
import shutil
import subprocess
from http.server import ThreadingHTTPServer
from threading import Thread

import pandas as pd
import pytest
import yaml
from test_label_studio import CORPUS

import hubs
from archives import ARCHIVES, WITH_FAULTS, unpack
from nlilab.reruns.code import Code
from nlilab.reruns.receipts import readable_receipts
from nlilab.storage import read_record
from running import ROOT
from stored.store import write_project

ONLY_IN_COMMANDS = {"predict_pairs", "patch_token_kinds"}
FEW = {"max_steps": 4, "validate_every": 2, "max_train_rows": 8, "max_validation_rows": 30}
PROJECT = {
    "preset": "paper",
    "corpus": "generated",
    "datasets": {"pilot": {"train": "export.json"}, "crowd": {"train": "crowd.csv", "validation": "voted.jsonl"}},
    "audit": {"skip": ["pilot"], "model": "./deberta", "filter": ["crowd"], "data_map": ["crowd"], "epochs": 2},
    "evaluation": {
        "models": ["./deberta", "./t5", "saved.csv", "rules.py:predict"],
        "sets": ["held.csv", "mnli_mismatched"],
        "pairs": "hedges.tsv",
    },
    "train": {"model": "./deberta", "on": "held.csv", "seeds": 1, "epochs": 1, "max_examples": 30},
    "collection": {"corpus": "corpus.txt", "pilot": 2, "prompts": 2},
    "data_study": {
        "datasets": ["base"],
        "skip_transfer": ["pilot", "crowd", "crowd_filtered", "crowd_random"],
        "encoders": ["roberta", "xlnet"],
        "checkpoints": ["ready"],
        "tasks": ["cb"],
        "seeds": [1],
        "training": FEW,
    },
    "neuron_study": {
        "encoder": "bert",
        "models": ["binary", "llama"],
        "pairs": ["hedges.tsv", {"name": "parsed", "phenomenon": "negation", "dataset": "base"}],
        "max_pairs": 24,
        "training": FEW,
        "whole_model": {"skip": ["binary", "parsed"], "verified": 1, "largest_probe": 2, "steps": 2, "checked": 1},
    },
}


@pytest.fixture
def under_conda(bare_python, with_conda):
    """Runs the workflow in a folder, and gives the steps that it ran there."""

    def run(folder, config, *targets, **variables):
        (folder / "user.yaml").write_text(yaml.safe_dump({"results_dir": "out", "cache_dir": "cache", **config}))
        before = list(readable_receipts(folder / "out/receipts"))
        line = [bare_python, "-m", "snakemake", *targets, "-s", ROOT / "Snakefile", "--configfile", "user.yaml"]
        line += ["--cores", "2", "--max-threads", "1", "--keep-going", *with_conda]
        subprocess.run(line, cwd=folder, check=True, env=os.environ | variables)
        return {receipt["step"] for receipt in readable_receipts(folder / "out/receipts") if receipt not in before}

    return run


def whole_project(under_conda, folder):
    write_project(folder)
    held = pd.read_csv(folder / "held.csv")
    held[["premise", "hypothesis"]].assign(predicted=held["label"]).to_csv(folder / "saved.csv", index=False)
    (folder / "corpus.txt").write_text("\n".join(CORPUS))
    steps = under_conda(folder, PROJECT, "all", "audit_files", "prompts", "estimate")
    assert (folder / "out/logs/estimate.log").read_text().count("Total, with the data") == 1
    return steps


def downloads(under_conda, folder, server, real_data):
    shutil.copy(real_data / "formats/WiC.zip", server.folder)
    config = {"preset": "laptop", "mirror": server.url, "datasets": {"mine": {"train": f"{hubs.SET}:mnli"}}}
    with ThreadingHTTPServer(("127.0.0.1", 0), hubs.Handler) as hub:
        hub.commit, hub.default, hub.refusal = "a" * 40, None, None
        Thread(target=hub.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(folder / "hub")}
        variables |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
        targets = ["out/releases/superglue/WiC/val.jsonl", "out/hub/own/mine.train.parquet"]
        steps = under_conda(folder, config, *targets, **variables)
        hub.shutdown()
    return steps


def rechecks(under_conda, folder, archive, *checks):
    return under_conda(folder, unpack(archive, folder), *(f"out/rechecks/{check}.recheck.json" for check in checks))


def pinned_versions(environment):
    dependencies = yaml.safe_load((ROOT / f"envs/{environment}.yaml").read_text())["dependencies"]
    lines = [line for entry in dependencies for line in (entry["pip"] if isinstance(entry, dict) else [entry])]
    return dict(line.replace("==", "=").split("=") for line in lines if "=" in line and ">" not in line)


def test_every_kind_of_job_runs_with_the_pinned_versions(under_conda, server, real_data, tmp_path_factory):
    new = tmp_path_factory.mktemp
    steps = whole_project(under_conda, project := new("project"))
    steps |= downloads(under_conda, new("downloads"), server, real_data)
    steps |= rechecks(under_conda, new("old"), ARCHIVES[1], "sweeps/ready/negation")
    steps |= rechecks(
        under_conda, new("faults"), WITH_FAULTS, "encoders/convbert", "whole_model/long_rope/long_last/screen"
    )
    assert steps == Code().scripts.keys() - ONLY_IN_COMMANDS

    records = {
        "models": "nli/roberta/base/seed1/run.json",
        "report": "tables/transfer.json",
        "data": "audit/crowd/audit.json",
    }
    for environment, path in records.items():
        used, pinned = read_record(project / "out" / path)["versions"], pinned_versions(environment)
        shared = used.keys() & pinned.keys()
        assert len(shared) > 2
        assert {name: used[name][: len(pinned[name])] for name in shared} == {name: pinned[name] for name in shared}
    assert read_record(project / "out" / records["models"])["settings"]["conventions"] == "jiant"
