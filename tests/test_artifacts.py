import math
import re
import statistics
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer

from nlilab.auditing.results.word_label_pmi import strongest_associations
from nlilab.auditing.word_counts import survey, word_label_pmi
from nlilab.data.releases.descriptions import LABELS
from nlilab.data.releases.readers import mnli, protocol
from nlilab.data.words import tokens

# Bowman et al. (2020), Table 3.
PRINTED = {
    "base": {("never", "c"): 0.935, ("also", "n"): 0.587, ("any", "c"): 0.585, ("no", "c"): 0.561},
    "edit_premise": {("years", "n"): 0.461, ("ago", "n"): 0.443, ("eight", "c"): 0.437, ("refused", "c"): 0.437},
    "edit_other": {("refused", "c"): 0.565, ("hardly", "c"): 0.507, ("later", "n"): 0.482, ("also", "n"): 0.448},
    "contrast": {("only", "c"): 0.677, ("never", "c"): 0.635, ("no", "c"): 0.616, ("not", "c"): 0.571},
}


@pytest.mark.parametrize("dataset", PRINTED)
def test_the_printed_rows_come_out_on_top(dataset, real_data):
    _, counts = survey(protocol(real_data / f"new-protocols/{dataset}/train.tsv"))
    top = word_label_pmi(counts).head(4)
    found = {(row.word, row.label[0]): row.pmi for row in top.itertuples()}
    assert found == pytest.approx(PRINTED[dataset], abs=0.004)


def example(premise, hypothesis, label):
    return {"premise": premise, "hypothesis": hypothesis, "label": label}


@given(st.lists(st.tuples(st.lists(st.sampled_from("abcde"), min_size=1), st.sampled_from(LABELS)), min_size=1))
def test_pmi_is_the_formula(rows):
    _, counts = survey(example("x", " ".join(words), label) for words, label in rows)
    tokens = [(word, label) for words, label in rows for word in words]
    joint, words, labels = Counter(tokens), Counter(w for w, _ in tokens), Counter(label for _, label in tokens)
    size = len(words)
    expected = {
        (w, label): math.log((n + 10) * (len(tokens) + 30 * size) / ((words[w] + 30) * (labels[label] + 10 * size)))
        for (w, label), n in joint.items()
    }
    table = word_label_pmi(counts)
    assert {(row.word, row.label): row.pmi for row in table.itertuples()} == pytest.approx(expected)
    assert table["pmi"].is_monotonic_decreasing


def test_two_class_blocks_pool_neutral_with_contradiction():
    _, counts = survey(example("x", "no", label) for label in LABELS)
    block = strongest_associations("mnli_8.5k", counts)["mnli_8.5k_two_class"]
    assert dict(zip(block["label"], block["count"], strict=True)) == {"contradiction": 2, "entailment": 1}


def test_lengths_and_unique_tokens():
    table, _ = survey(
        [
            example("The dog ran.", "the dog DIDN'T sit.", "contradiction"),  # did, n't and sit are new
            example("A cat sleeps on it.", "No no", "contradiction"),
            example("Hi", "Hi", "entailment"),
        ]
    )
    rows = table.set_index("label")
    assert list(rows.index) == ["all", "entailment", "contradiction"]
    assert rows.loc["all", "length_mean"] == pytest.approx(11 / 3)
    assert rows.loc["all", "length_sd"] == pytest.approx(statistics.stdev([4, 6, 1]))
    found = rows.loc["contradiction", ["length_mean", "length_sd", "unique_mean", "unique_sd"]]
    assert list(found) == pytest.approx([4, math.sqrt(8), 2.5, math.sqrt(0.5)])


PIECES = [*" " * 8, *".,:;'\"`()[]<>!?*-$\n\t\xa0\u2019\u201c\u201d", "''", "...", "--"]
PIECES += ["A", "\xe9", "3", "x", "n't", "'s", "'tis", "cannot", "wanna", "more'n"]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_tokens_are_nltks(text):
    assert list(tokens(text)) == NLTKWordTokenizer().tokenize(re.sub(r"\u2019|\b`\b", "'", text.lower()))


def test_tokens_of_real_text_are_nltks(real_data):
    texts = {example["premise"] for example in mnli(real_data / "multinli_1.0/multinli_1.0_dev_mismatched.jsonl")}
    texts = [text for text in texts if "\xa1" not in text]
    assert [list(tokens(text)) for text in texts] == [NLTKWordTokenizer().tokenize(text.lower()) for text in texts]
