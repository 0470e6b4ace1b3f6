import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from nlilab.storage import read_examples, read_table, write_examples, write_table

texts = st.text(st.characters(exclude_categories=["Cs"]))
AWKWARD = ["nan", "007", "", "null", "1e5", "True", '"quoted" text', "a\tb", "a\rb", "a\nb", "a\u2028b", " a "]


@given(st.lists(texts, min_size=1), st.floats(allow_nan=False))
@example(AWKWARD, 0.1 + 0.2)
@example(["a\0b", "\0", "", "007"], 0.1 + 0.2)
def test_a_table_reads_back_exactly(tmp_path_factory, premises, number):
    path = tmp_path_factory.getbasetemp() / "table.tsv"
    write_table(path, pd.DataFrame({"premise": premises, "value": number}))
    assert read_table(path).to_dict("list") == {"premise": premises, "value": [number] * len(premises)}
    assert len(pd.read_csv(path, sep="\t")) == len(premises)


def test_examples_read_back_exactly(tmp_path):
    examples = [{"premise": text} for text in AWKWARD]
    write_examples(tmp_path / "examples.jsonl", examples)
    assert list(read_examples(tmp_path / "examples.jsonl")) == examples
