"""What the record of a model's run adds to each row of results about that model."""

from nlilab import old_records
from nlilab.caveats import Kind
from nlilab.records import RunRecord, TidyRow


def labels_were_checked(run: RunRecord) -> bool:
    """Whether the model's outputs are known to be rightly named. One that was trained here needs no check."""
    if run.get("seed") is not None:
        return True
    if old_records.lacks_its_label_check(run):
        return old_records.had_enough_rows_for_the_label_check(run)
    return run["labels_checked"]


def target_columns(run: RunRecord) -> TidyRow:
    """A column for the label whose probability is traced, unless that is entailment."""
    label = run.get("explained", {}).get("label", "entailment")
    return {} if label == "entailment" else {"target": label}


def model_caveats(run: RunRecord) -> list[str]:
    """The caveats that go with every number from this model."""
    caveats = list(run["training_caveats"])
    if not labels_were_checked(run):
        wording = f"no labelled examples could confirm that the outputs of {run['encoder']['name']} are rightly named."
        caveats.append(Kind.UNCHECKED.says(wording))
    return caveats
