"""How the records of earlier releases differ. The callers of these lie below `reruns.migrations`."""

from collections.abc import Mapping
from typing import Literal

from nlilab.records import ModelRecord, RunRecord

_ROWS_THAT_0_1_CHECKED = 50


def lacks_its_label_check(run: RunRecord) -> bool:
    """Release 0.1 kept no record of its check of a checkpoint's labels, and took in one that failed it."""
    return "labels_checked" not in run


def had_enough_rows_for_the_label_check(run: RunRecord) -> bool:
    """Which tells whether release 0.1 made that check."""
    return any(part["rows"] >= _ROWS_THAT_0_1_CHECKED for part in run["data"].values())


def conventions_of(training: RunRecord) -> Literal["standard", "jiant"]:
    """Earlier releases had only the standard ones, and no setting for them."""
    return training["settings"].get("conventions", "standard")


def lacks_its_checksums(local_model: ModelRecord) -> bool:
    """Release 0.1 kept them only in the receipt, which is checked when a run is planned."""
    return "checksums" not in local_model


def holds_its_declaration(test_set: Mapping[str, object]) -> bool:
    """Up to 0.3, the record of a registered test set held its credit, and did not say that it was registered."""
    return "credit" in test_set


def lacks_its_evidence(finding: Mapping[str, object]) -> bool:
    """Up to 0.3, a finding had only its text, what it is about, and its check."""
    return "evidence" not in finding
