"""The paper preset has come nearer to the authors' code with each release. An upgrade must not train its models again.

The saved config can't tell which settings a folder's models had, since each start overwrites it. The receipts can.
"""

from pathlib import Path

from nlilab.reruns.job_requests import Settings
from nlilab.reruns.receipts import readable_receipts

FORMER_TRAININGS = (
    {"conventions": "standard"},  # in 0.2 and 0.3
    {"conventions": "standard", "optimizer": "adamw"},  # in 0.1
)
"""How the preset's `data_study.training` differed from the present one, the latest first."""
_STAGES = ("nli", "hypothesis_only", "transfer")
_CAPS = {"max_steps", "max_train_rows", "max_validation_rows"}
"""They depend on the data set, so they aren't compared."""


class FinishedTrainings:
    """Those of the data study, in one results folder."""

    def __init__(self, results: Path) -> None:
        self._runs: list[Settings] = []
        for stage in _STAGES:
            self._runs += [receipt["settings"]["run"] for receipt in readable_receipts(results / "receipts" / stage)]

    def __len__(self) -> int:
        return len(self._runs)

    def count_kept(self, data_study: Settings) -> int:
        """How many would stay current under this section of a config."""
        kept = 0
        for run in self._runs:
            asked = data_study["training_by_task"].get(run["task"], {})
            if all(value == asked.get(key) for key, value in run["settings"].items() if key not in _CAPS):
                kept += 1
        return kept
