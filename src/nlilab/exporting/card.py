"""What an exported model's card says."""

from collections.abc import Sequence
from pathlib import Path

from nlilab import old_records
from nlilab.caveats import sentence
from nlilab.exporting.origins import base_name, set_title, stages, task_of, training_name
from nlilab.models.loading import Pretrained
from nlilab.models.model_card import write_model_card
from nlilab.models.output_names import in_order
from nlilab.models.stock_heads import pass_through_layer
from nlilab.privacy import paths_named_in, shortened
from nlilab.records import RunRecord

_TEXTS = {
    "boolq": "a passage, and then a yes-or-no question about it",
    "multirc": "a passage, and then a question and one answer to it, joined by a space",
    "record": "a passage, and then a query with one entity in its gap",
}
_OF_NLI = "a premise, and then a hypothesis"
_SETTINGS = ("learning_rate", "batch_size", "epochs", "max_length")
_FURTHER_TRAINING = (
    "The trained head is one linear layer. The layer under this architecture's tanh only passes the state on, scaled "
    "down so far that the tanh is linear. An optimizer's steps would swamp those small weights, so freeze `{layer}` "
    "if you train this model further. `nlilab train` does that by itself."
)


def cutting_note(run: RunRecord, limit: int) -> str | None:
    """How the exported tokenizer cuts a long input, if the training did it in a way that no tokenizer can."""
    max_length = run["settings"]["max_length"]
    exported = f"The exported tokenizer shortens the longer text until the pair fits in {limit:,} tokens"
    if run["settings"]["length_rule"] == "segment":
        texts = "each text" if task_of(run) == "nli" else "the first text"
        return (
            f"The training cut {texts} to {max_length - 2:,} tokens. {exported}, so a pair with a longer text "
            "than that can get other probabilities."
        )
    if task_of(run) != "nli":
        return f"The training cut only the first text. {exported}, so a pair that is cut can get other probabilities."
    return None


def _training_table(run: RunRecord) -> str:
    headings = ["Data", "Rows", "Seed", *(f"`{name}`" for name in _SETTINGS), "`conventions`"]
    lines = [headings, ["---" for _ in headings]]
    for stage in stages(run):
        settings = [str(stage["settings"][name]) for name in _SETTINGS]
        rows = f"{stage['data']['train']['rows']:,}"
        lines.append([set_title(stage), rows, str(stage["seed"]), *settings, old_records.conventions_of(stage)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def write_card(folder: Path, run: RunRecord, stock: Pretrained, check: str, notes: Sequence[str]) -> None:
    """`check` says how the folder was compared with the stored model."""
    inputs = (
        f"It takes {_TEXTS.get(task_of(run), _OF_NLI)}, of at most {stock.tokenizer.model_max_length:,} tokens "
        "together. nlilab strips the white space around each text, so do the same to get its probabilities."
    )
    sections = {"Inputs": inputs, "Training": f"{_training_table(run)}\n\n{check}"}
    limits = [*map(sentence, run["training_caveats"]), *notes]
    if limits:
        names = paths_named_in(run)
        sections["Limits"] = "\n".join(f"- {shortened(limit, names)}" for limit in limits)
    if layer := pass_through_layer(stock.model):
        name = next(name for name, module in stock.model.named_modules() if module is layer)
        sections["Training it further"] = _FURTHER_TRAINING.format(layer=name)
    write_model_card(
        folder,
        title=training_name(run),
        summary=f"nlilab's workflow trained this classifier from {base_name(run)}, with a new head.",
        labels=in_order(stock.model.config.id2label),
        base=run["encoder"],
        sections=sections,
    )
