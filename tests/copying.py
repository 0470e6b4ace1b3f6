"""Small tables, decisions on their rows, and what those should leave."""

import pandas as pd
from hypothesis import strategies as st

from crowds import open_data
from nlilab.auditing.edited import Edited

LABELS = ["entailment", "neutral", "contradiction"]
decisions = st.lists(st.sampled_from([None, "drop", "drop", *LABELS]), min_size=3, max_size=8).filter(
    lambda choices: set(choices) != {"drop"}
)
"""For each row: nothing, to drop it, or its new label."""


def table_of(rows):
    return pd.DataFrame(
        {
            "premise": [f"Premise {number}." for number in range(rows)],
            "hypothesis": [f"Hypothesis {number}." for number in range(rows)],
            "label": [LABELS[number % 3] for number in range(rows)],
        }
    )


def decided(table, choices):
    """The slow and obvious way."""
    table = table.copy()
    for number, choice in enumerate(choices):
        if choice not in (None, "drop"):
            table.iloc[number, table.columns.get_loc("label")] = choice
    return table[[choice != "drop" for choice in choices]]


def edited(data, choices, nli=None, **options):
    numbered = data.reset_index(drop=True) if isinstance(data, pd.DataFrame) else data
    opened = open_data(numbered, nli=nli, purpose="apply", **options)
    choices = pd.Series(choices, opened.rows.index, object).dropna()
    return Edited(data, opened, choices.index[choices == "drop"], choices[choices != "drop"])


def copy_of(source, choices, **options):
    edited(source, choices, **options).write(source.parent / "copies")
    return source.parent / "copies" / source.name
