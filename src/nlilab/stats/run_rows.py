"""What the tables of trained models share: the tidy rows of a run, from its saved logits."""

from collections.abc import Sequence

from nlilab import caveats, old_records
from nlilab.caveats import COLLAPSE_SHARE, Kind
from nlilab.data.releases.catalogue import DATASETS
from nlilab.records import RunRecord, TidyRow
from nlilab.run_notes import model_caveats

COLLAPSED = Kind.COLLAPSED.says(
    f"in at least one restart, {COLLAPSE_SHARE:.0%} or more of the predictions are the same."
)
BAD_START = Kind.COLLAPSED.says(
    "in at least one restart, the NLI model that transfer starts from gives nearly one label only."
)
CHECKPOINTS = ("selected", "final")


def _caveats_of_selection(run: RunRecord) -> list[str]:
    """A validation set that is not the release has a say in the weights, if it chose them or those they start from."""
    inherited = _caveats_of_selection(run["intermediate"]) if "intermediate" in run else []
    if run["settings"].get("selection") != "best":
        return inherited
    notes = run["data"]["self"]["caveats"]
    return inherited + [note for kind in caveats.UNLIKE_THE_RELEASE for note in kind.among(notes)]


def scored_row(run: RunRecord, evaluation: str, values: Sequence[float], collapsed: bool, *more: str) -> TidyRow:
    """What every row says beside its metric. `values` are fractions, one for each checkpoint. `more` are caveats."""
    data = run["data"][evaluation]
    selected, final = values
    of_the_model = [*model_caveats(run), *_caveats_of_selection(run)]
    return {
        "value": 100 * selected,
        "final_value": 100 * final,
        "collapsed": collapsed,
        "examples": data["rows"],
        **{key: run["settings"].get(key) for key in ("epochs", "max_length", "length_rule", "selection")},
        "conventions": None if run["seed"] is None else old_records.conventions_of(run),
        "caveats": caveats.join(of_the_model, data["caveats"], [COLLAPSED] if collapsed else [], more),
    }


def identity(run: RunRecord) -> TidyRow:
    """The columns that say which run a row is of."""
    return {"encoder": run["encoder"]["name"], "dataset": run["dataset"], "seed": run["seed"]}


def classes_of(run: RunRecord) -> tuple[int, ...]:
    """Whether an NLI run is scored with three classes, with two, or both ways. A ready checkpoint has no training."""
    if "train" not in run["data"]:
        labels = {label for part in run["data"].values() for label in part.get("labels", ())}
        if len(run["labels"]) == 2 or "not_entailment" in labels:
            return (2,)
        # Some sets write neutral for all that is not entailed, and nothing here says whether this one does.
        return (2, 3) if labels == {"entailment", "neutral"} else (3,)
    if run["dataset"] in DATASETS:
        return DATASETS[run["dataset"]].classes
    return (len(run["data"]["train"]["labels"]),)
