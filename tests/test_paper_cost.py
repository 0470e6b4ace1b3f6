"""docs/cost.md, and the configs that it gives for single claims."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import yaml
from transformers import AutoTokenizer

import paper_cost
from nlilab.data.releases.catalogue import task_file
from nlilab.tasks.task import load_task
from nlilab.wiring.requests import ITEMS_A_ROW
from planning import plan
from running import ROOT, jobs, succeed

CLAIMS = {path.stem: yaml.safe_load(path.read_text(encoding="utf-8")) for path in paper_cost.CLAIMS}


def test_the_page_has_the_calculated_tables_and_the_readme_their_total():
    page, stages = (ROOT / "docs/cost.md").read_text(encoding="utf-8"), list(paper_cost.stage_table())
    assert "\n".join(stages) in page, "paste the output of python benchmarks/paper_cost.py"
    assert "\n".join(paper_cost.claim_table()) in page
    assert f"About {stages[-1].split(' | ')[2]} hours of an H100" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_hours_of_a_record_run_by_hand():
    """610,000 steps of four inputs of 157 pieces, 61 checks of 5,000, and two scorings of 120,000."""
    record = paper_cost.costs({"preset": "paper"}).query("task == 'record'").iloc[0]
    steps = 610_000 * (0.024 + 4 * (157 - 65) / 32_300)
    checks, predictions = (items * 157 / 36_500 for items in (61 * 5000, 2 * 120_000))
    assert 3600 * record["longest"] == pytest.approx(steps + checks + predictions, rel=0.01)
    assert record["checks"] / record["hours"] < 0.06


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_claims_config_plans_the_trainings_that_are_counted(claim, tmp_path):
    planned = {rule: count for rule, count in jobs(plan(tmp_path, CLAIMS[claim], "claims")).items() if "train" in rule}
    counted = Counter()
    for row in paper_cost.costs(CLAIMS[claim]).itertuples():
        counted[f"train_{row.stage}"] += row.jobs
    assert planned == counted


@pytest.mark.full
def test_each_config_runs_every_test_of_its_claim(tmp_path, encoders):
    training = {"max_steps": 1, "max_train_rows": 8, "max_validation_rows": 8}
    small = {"encoders": [str(encoders["roberta"])], "seeds": [1], "tasks": ["cb"], "training": training}
    for claim, config in CLAIMS.items():
        succeed(tmp_path, config | {"corpus": "generated", "data_study": config["data_study"] | small}, "claims")
        tests = pd.read_csv(tmp_path / "out/tables/claims.tsv", sep="\t").query(f"claim == {claim}")
        assert set(tests["reason"]) == {"the data is synthetic"}


@pytest.mark.full
@pytest.mark.parametrize("name", paper_cost.TASK_PIECES)
def test_the_lengths_are_those_of_the_real_data(real_data, name):
    tokenizer = AutoTokenizer.from_pretrained("cross-encoder/nli-MiniLM2-L6-H768")  # it has RoBERTa's
    task = load_task(name, "jiant")
    examples = list(task.read(real_data / task_file(name, "validation")))
    items = [item for example in examples for item in task.items(example)]

    def pieces(segments):
        return sum(2 + min(126, len(tokenizer.tokenize(f" {segment.text}"))) for segment in segments)

    lengths = [sum(map(pieces, item.inputs)) for item in items[::3]]
    assert np.mean(lengths) == pytest.approx(paper_cost.TASK_PIECES[name], rel=0.1)
    assert len(items) / len(examples) == pytest.approx(ITEMS_A_ROW.get(name, 1), rel=0.1)
