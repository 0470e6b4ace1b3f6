import json
import re
import shutil
from collections import Counter

import pytest

from nlilab.training.settings import Settings
from nlilab.wiring.config import load_config
from nlilab.wiring.grid import Grid
from nlilab.wiring.model_jobs import trainings
from nlilab.wiring.requests import workload
from planning import plan
from running import ROOT, jobs, succeed


def test_the_inventory_is_of_the_papers_grids():
    counts = Counter()
    for runs in trainings(Grid(load_config({"preset": "paper"}, ROOT / "config/presets"))):
        counts[runs.stage] += runs.jobs
        counts["kept"] += runs.jobs * runs.keeps_weights
    assert counts == {"nli": 60, "hypothesis_only": 30, "transfer": 528, "models": 2, "kept": 62}


def test_fewer_restarts_for_transfer_leave_those_of_the_nli_tables(tmp_path):
    study = {"datasets": ["none", "base"], "tasks": ["rte"], "encoders": ["owner/tabled", "owner/other"]}
    config = {"data_study": {**study, "nli_table_encoders": 1, "seeds": [7, 8, 9], "transfer_restarts": 2}}
    output = plan(tmp_path, config)
    counts = Counter()
    for runs in trainings(Grid(load_config(config, ROOT / "config/presets"))):
        counts[runs.stage] += runs.jobs
    for stage, expected in {"nli": 3 + 2, "hypothesis_only": 3, "transfer": 2 * 2 * 2}.items():
        assert jobs(output)[f"train_{stage}"] == counts[stage] == expected
    assert set(re.findall(r"transfer/[^/]+/[^/]+/seed(\d)", output)) == {"7", "8"}


@pytest.mark.parametrize("name", ["nli/roberta/base/seed1", "transfer/roberta/base/seed1/rte"])
def test_the_workload_is_that_of_a_real_run(run, name):
    record = json.loads((run.results / name / "run.json").read_text())
    rows = [record["data"][part]["rows"] for part in ("train", "self")]
    work = workload(Settings(**record["settings"]), *rows, [1, 1])
    assert (work.steps, work.checked) == (record["steps"], len(record["selection_scores"]) * rows[1])


@pytest.mark.full
def test_the_estimate_counts_the_jobs_of_the_real_run_and_trains_nothing(run, tmp_path):
    shutil.copytree(run.folder, tmp_path, ignore=shutil.ignore_patterns(".snakemake", "nli"), dirs_exist_ok=True)
    output = succeed(tmp_path, run.config, "estimate")
    assert jobs(output) == {"estimate": 1}
    (total,) = (line.split() for line in output.splitlines() if line.startswith("Total"))
    ran = jobs(run.output, encodings=True)
    kinds = ("encode", "train", "trace", "sweep", "screen", "patch", "probe", "learn")
    assert int(total[4]) == sum(count for rule, count in ran.items() if rule.startswith(kinds))
    assert float(total[5]) > 0
