"""Copy a training's models to where users find them, each with its model card."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nlilab import __version__, caveats
from nlilab.data.sets.known_sets import training_splits
from nlilab.evaluation.boards import ALL
from nlilab.models.folders import read_json
from nlilab.models.model_card import write_model_card
from nlilab.models.output_names import in_order
from nlilab.records import TuningRecord
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.markdown import escape, render
from nlilab.tuning.description import how_it_was_trained, trained_name
from nlilab.wording import listed


def place_of(seed: int) -> Path:
    """Within the folder of a result."""
    return Path("model") if seed == 1 else Path("seeds", str(seed))


def _settings(run: TuningRecord) -> str:
    settings = run["settings"]
    embeddings = "were trained too" if settings["train_embeddings"] else "were left as they were"
    return (
        f"nlilab {__version__} took {run['steps']:,} steps of AdamW in {run['precision']}, on batches of "
        f"{settings['batch_size']} rows of up to {settings['max_length']} tokens. The learning rate rose to "
        f"{settings['learning_rate']:g} and then fell to zero. The word embeddings {embeddings}. These are the weights "
        f"of the last step with seed {run['seed']}, so no test set had a say in choosing them."
    )


def _credits(run: TuningRecord) -> list[str]:
    titles = {data["title"] for data in (*run["taught"], run["rehearsed"]) if data.get("registered")}
    used = [split for split in training_splits().values() if split.shown_title in titles]
    return [escape(f"{split.shown_title} is by {split.credit}. Its terms are: {split.terms}.") for split in used]


def _own_scores(effects: pd.DataFrame) -> str:
    """Of the first seed, on the examples that it was not trained on."""
    whole_sets = effects[effects["by"] == ALL].dropna(subset="unseen_first_seed")
    scores = [f"{row.unseen_first_seed:.1f}% on {row.title}" for row in whole_sets.itertuples()]
    if not scores:
        return ""
    leaving_out = ", leaving out the examples that it was trained on" if effects["overlap"].any() else ""
    return f"This model itself scores {escape(listed(scores))}{leaving_out}."


def _results(run: TuningRecord, effects: ComputedResult) -> str:
    if "not_made" in effects.record:
        return "It has not been scored on any test set."
    parts = ["\n".join(f"- {escape(finding.sentence)}" for finding in effects.findings), render(effects.laid_out)]
    if run["seed"] == 1 and effects.tidy["seeds"].iloc[0] > 1:
        parts.insert(
            0, f"These results are means over {effects.tidy['seeds'].iloc[0]} seeds. {_own_scores(effects.tidy)}"
        )
    elif run["seed"] > 1:
        parts.insert(0, "These results are means over all the seeds, of which this model is one.")
    return "\n\n".join(parts)


def _label_names(folder: Path) -> list[str]:
    """As the model spells them. transformers leaves its default names for two outputs unwritten."""
    names = read_json(folder / "config.json").get("id2label", {"0": "LABEL_0", "1": "LABEL_1"})
    return in_order({int(index): name for index, name in names.items()})


def _write_card(folder: Path, run: TuningRecord, effects: ComputedResult) -> None:
    in_results = effects.limits if "not_made" not in effects.record else []
    other_notes = [note for note in (*run["training_caveats"], *run["rehearsed"]["caveats"]) if note not in in_results]
    notes = [f"- {escape(caveats.sentence(note))}" for note in other_notes]
    training = [_settings(run), " ".join(_credits(run)), "\n".join(dict.fromkeys(notes))]
    write_model_card(
        folder,
        title=escape(trained_name(run)),
        summary=escape(how_it_was_trained(run)),
        labels=_label_names(folder),
        base=run["encoder"],
        sections={"What it gained and lost": _results(run, effects), "Training": "\n\n".join(filter(None, training))},
        takes_pairs=run["head"]["kind"] != "text",
    )


def publish(models: Sequence[tuple[Path, TuningRecord]], effects: ComputedResult, folder: Path) -> None:
    """`models` are each seed's folder with its record."""
    for source, run in models:
        destination = folder / place_of(run["seed"])
        shutil.copytree(source, destination, ignore=shutil.ignore_patterns(".*"))
        _write_card(destination, run, effects)
