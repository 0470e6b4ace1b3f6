"""What each served model was asked, how its replies were read, and how many gave no answer."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

from nlilab import caveats
from nlilab.declaration import Analysis
from nlilab.evaluation.model_tables import message_section
from nlilab.findings import Finding, Severity
from nlilab.models.serving.reading import CUT_OFF, REFUSED, UNREADABLE
from nlilab.outputs import Scoring
from nlilab.privacy import safe_message
from nlilab.records import Plan, TidyRow
from nlilab.reporting.table import NO_VALUE, Cell, Section, Table, headings, result
from nlilab.storage import NO_ANSWER
from nlilab.wording import counted, listed

_REASONS = {"refused": REFUSED, "unreadable": UNREADABLE, "cut_off": CUT_OFF}
"""By column."""
_USAGE = ["requests", "input_tokens", "output_tokens"]
_NAMES = ["asked_for", "answered_as"]
COLUMNS = ["model", "dataset", "title", "read_from", *_NAMES, "examples", *_REASONS, *_USAGE, "caveats"]


def _row(scoring: Scoring) -> TidyRow:
    served = scoring.record["served"]
    test_set = scoring.record["test_set"]
    reasons = scoring.predictions.get(NO_ANSWER, pd.Series())
    in_all_wordings = [served, *(record["served"] for record in scoring.record.get("wordings", {}).values())]
    usage = pd.DataFrame(in_all_wordings)[_USAGE].astype(float).sum(skipna=False)
    return {
        "model": scoring.model,
        "dataset": scoring.dataset,
        "title": test_set["title"],
        "read_from": served["read_from"],
        "asked_for": safe_message(scoring.record["source"]),
        "answered_as": "; ".join(served["answered_as"]),
        "examples": len(scoring.predictions),
        **{column: int(reasons.eq(reason).sum()) for column, reason in _REASONS.items()},
        **usage,
        "caveats": caveats.join(test_set["caveats"], scoring.record["caveats"]),
    }


def compute(scorings: Iterable[Scoring]) -> pd.DataFrame:
    rows = [_row(scoring) for scoring in scorings if "served" in scoring.record]
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(_USAGE, "Int64"))


def _bare(name: str) -> str:
    """Without its owner or folder, its file ending and its punctuation."""
    return re.sub(r"\.gguf$|[\W_]", "", name.rpartition("/")[2].casefold())


def _has_another_name(row: pd.Series) -> bool:
    """Some servers answer with the one model that they have, whichever is asked for. Others add a date or a tag."""
    asked_for = _bare(row["asked_for"])
    names = map(_bare, row["answered_as"].split("; "))
    return any(asked_for not in name and name not in asked_for for name in names)


def findings(tidy: pd.DataFrame) -> Iterator[Finding]:
    for model, rows in tidy.groupby("model", sort=False):
        renamed = rows[rows.apply(_has_another_name, axis=1)]
        if len(renamed):
            first = renamed.iloc[0]
            text = (
                f"The server was asked for {first['asked_for']}, and says that {first['answered_as']} answered. "
                f"Check that the scores of {model} are of the model that you mean."
            )
            yield Finding.from_rows(text, renamed, severity=Severity.WARNING)
        counts = rows[list(_REASONS)].sum()
        if not counts.any():
            continue
        kinds = listed(f"{count:,} {_REASONS[column]}" for column, count in counts.items() if count)
        text = (
            f"The model {model} gave no answer to {counts.sum():,} of {counted(rows['examples'].sum(), 'example')}, "
            f"which count as wrong: {kinds}."
        )
        advice = "The column reply of the table predictions has what it wrote."
        if counts["cut_off"]:
            remedy = "a higher max_tokens" if rows["read_from"].eq("text").all() else "read: text"
            text += f" With {remedy} in its entry, it gets more room for those that were cut off."
        yield Finding.from_rows(
            text, rows, measure="examples with no answer", number=counts.sum(), severity=Severity.WARNING, advice=advice
        )


def _cells(row: TidyRow) -> list[Cell]:
    counts = [NO_VALUE if pd.isna(row[column]) else f"{row[column]:,.0f}" for column in (*_REASONS, *_USAGE)]
    return [Cell(row["title"]), Cell(row["read_from"]), result(f"{row['examples']:,}", row), *headings(*counts)]


def layout(tidy: pd.DataFrame, plan: Plan) -> Table:
    models = tidy.groupby("model", sort=False)
    sections = [Section(Cell(model), list(map(_cells, rows.to_dict("records")))) for model, rows in models]
    counts = ["Examples", "Refused", "Unreadable", "Cut off", "Requests", "Input\ntokens", "Output\ntokens"]
    return Table(
        "The requests behind each served model's scores, and the replies that gave no answer.",
        headings("", "Read from", *counts),
        "ll" + "r" * len(counts),
        sections or [message_section("No model is served.")],
    )


ANALYSIS = Analysis(
    title="Requests to served models",
    question="How was each served model read, how often did it give no answer, and how many tokens did it use?",
    caption="A reply that gives no answer counts as wrong. The requests and tokens are those behind a set's scores, in "
    "every wording and from whichever run. An example that two sets share is asked once, and counted in both.",
    group="evaluation",
    place=0,
    needs=("scorings",),
    compute=compute,
    findings=findings,
    ranks_models=False,
    lacks="no model is served",
    text_columns=lambda _: ("title", *_NAMES),
    layout=layout,
)
