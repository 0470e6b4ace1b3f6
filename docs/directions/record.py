"""Search one model for a direction for negation, and add the result to the tables that docs/whole-model.md quotes.

python docs/directions/record.py MODEL results/laptop/pairs/negation.all.tsv [DATA_DIR]
"""

import sys
from pathlib import Path

import pandas as pd

import nlilab
from nlilab.data.samples import sample
from nlilab.pairs.controls import controls_for
from nlilab.pairs.files import pairs_table, read_pairs
from nlilab.storage import read_table, write_table

FOLDER = Path(__file__).parent
PAIRS = 300
MOST_WORDS = 25
SEARCH = {"steps": 60, "seeds": 3, "checked": 2}


def written_by_people(data_dir: str | None) -> dict[str, pd.DataFrame]:
    """XNLI's entailments that a negation undoes, by the sentence that holds it. No model is needed to list a set."""
    listed = nlilab.evaluate(
        lambda premise, hypothesis: "neutral", "xnli_negation", only="predictions", data_dir=data_dir
    )
    rows = listed.tables["predictions"]
    rows = rows.assign(example=rows["id"].str.rpartition("_")[0])
    rows = rows[["example", "version", "premise", "hypothesis", "label"]]
    negated = rows.query("version == 'Orig' and label != 'entailment'").set_index("example").add_prefix("edited_")
    pairs = rows.query("version != 'Orig' and label == 'entailment'").join(negated, "example", how="inner")
    tables = {}
    for role, version in {"premise": "Mod1", "hypothesis": "Mod2"}.items():
        candidates = pairs[pairs["version"] == version].to_dict("records")
        tables[role] = pairs_table(sample(candidates, PAIRS // 2)).drop(columns="id")
    return tables


def keep(name: str, table: pd.DataFrame) -> None:
    """Add one model's rows to a recorded table, in place of its earlier ones."""
    path = FOLDER / f"{name}.tsv"
    rows = table.drop(columns=["encoder", "caveats"]).round(4)
    if path.exists():
        earlier = read_table(path)
        of_other_models = earlier[earlier["model"] != table["model"].iloc[0]]
        rows = pd.concat([of_other_models, rows])
    write_table(path, rows)


def main(model: str, negated: str, data_dir: str | None = None) -> None:
    entailed = [pair for pair in read_pairs(negated) if pair["label"] == "entailment"]
    short = [pair for pair in entailed if len(pair["premise"].split()) <= MOST_WORDS]
    pairs = pairs_table(sample(short, PAIRS))
    control_pairs, _ = controls_for(short)
    control = pairs_table(control_pairs)
    people = written_by_people(data_dir)
    only = ["mediation_directions", "direction_tokens"]
    result = nlilab.explain(
        model, pairs, control=control, phenomenon="negation", only=only, max_pairs=PAIRS, whole_model=SEARCH
    )
    print(result)
    result.save(Path("results/directions", Path(model).name))
    table = result.tables["mediation_directions"]
    carried = [
        nlilab.Direction.load(result, block).carries(model, xnli_pairs).assign(pairs=role)
        for block in table.loc[table["half_agreement"].notna(), "block"].unique()
        for role, xnli_pairs in people.items()
    ]
    keep("shares", table)
    keep("xnli", pd.concat(carried))


if __name__ == "__main__":
    main(*sys.argv[1:])
