"""The estimate as a table for the console."""

from collections.abc import Sequence

import pandas as pd

from nlilab.estimating.costs import Cost

_STAGES = {
    "nli": "NLI training",
    "hypothesis_only": "Hypothesis-only training",
    "checkpoints": "Scoring ready checkpoints",
    "transfer": "Transfer",
    "models": "Neuron-study models",
    "sweeps": "Plain runs and sweeps",
    "whole_model": "Whole-model study",
}
_GB = 1e9


def summarise(costs: Sequence[Cost], start_up: float, data_bytes: int, side_by_side: int, device: str) -> str:
    """`start_up` is the seconds that each job takes to import its code and load its model."""

    def row(part: Sequence[Cost], other_bytes: int = 0) -> dict[str, float]:
        return {
            "Jobs": sum(cost.jobs for cost in part),
            "Hours": sum(cost.jobs * (start_up + cost.seconds) for cost in part) / 3600,
            "Longest job (h)": (start_up + max(cost.seconds for cost in part)) / 3600,
            "Kept (GB)": (other_bytes + sum(cost.jobs * cost.kept_bytes for cost in part)) / _GB,
            "Resume state (GB)": max(cost.resume_bytes for cost in part) / _GB,
        }

    rows = {name: row(part) for stage, name in _STAGES.items() if (part := [c for c in costs if c.stage == stage])}
    total = rows["Total, with the data"] = row(costs, data_bytes)
    peak = total["Kept (GB)"] + side_by_side * total["Resume state (GB)"]
    lines = [
        f"\nThe whole config, from the start, on {device}:\n",
        pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:,.2f}".format),
        "\nResume state is the most that one running job holds, and goes when it ends.",
        f"With {side_by_side} at a time, allow {peak:,.1f} GB under results_dir.",
        "Reading the data and making the tables take minutes more.",
    ]
    return "\n".join(lines)
