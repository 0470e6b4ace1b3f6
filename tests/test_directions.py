"""Models with a planted direction, which must be recovered, and with decoys, which must not be named."""

import random

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as tf

import architectures
import nlilab
import planted
import tiny
from nlilab.errors import InputError
from nlilab.pairs.controls import controls_for, with_an_opposite
from planted import CARRIER, SMALL, WIDTH, reader
from running import ROOT, jobs, succeed

_, _, IS_NOT, IS_NEVER, WORD, NEGATED, OPPOSED, DORMANT, UNREAD, *_ = torch.tensor(planted.hadamard(WIDTH)).float()


@torch.no_grad()
def model_with(after_not, after_never, read):
    """Block 1 writes a signal into every token if it sees "not", and one if it sees "never". The pooler reads some.

    The whole residual stream is then rotated, in a way that layer normalisation can't see.
    """
    tokenizer = tiny.bert()[1]
    sizes = {"hidden_size": WIDTH, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    labels = dict(enumerate(["neutral", "entailment", "contradiction"]))
    model = tf.BertForSequenceClassification(tf.BertConfig(vocab_size=len(tokenizer), id2label=labels, **sizes))
    for name, parameter in model.named_parameters():
        parameter.fill_(float("LayerNorm.weight" in name))
    generator = torch.Generator().manual_seed(0)
    keeping_ones = [
        torch.cat([torch.ones(WIDTH, 1), torch.randn(WIDTH, WIDTH - 1, generator=generator)], 1) for _ in "ab"
    ]
    rotation = torch.linalg.qr(keeping_ones[0]).Q @ torch.linalg.qr(keeping_ones[1]).Q.T

    words = model.bert.embeddings.word_embeddings.weight
    words += rotation @ CARRIER + SMALL * torch.randn(len(words), 1, generator=generator) * (rotation @ WORD)
    attention = model.bert.encoder.layer[0].attention
    for start, word, mark, signal in [(0, "not", IS_NOT, after_not), (WIDTH // 2, "never", IS_NEVER, after_never)]:
        words[tokenizer.vocab[word]] += SMALL * rotation @ mark
        attention.self.query.bias[start] = 100
        attention.self.key.weight[start] = attention.self.value.weight[start] = reader(rotation @ mark)
        attention.output.dense.weight[:, start] = SMALL * rotation @ signal
    model.bert.pooler.dense.weight[0] = 0.1 * reader(rotation @ read)
    model.classifier.weight[1, 0], model.classifier.bias[1] = -60, 3.7
    return model.eval(), tokenizer, rotation


def pairs(count=120):
    rng, words = random.Random(0), [word for word in tiny.WORDS if word not in ("not", "never")]
    parts = [[" ".join(rng.choices(words, k=rng.randrange(1, 5))) for _ in range(3)] for _ in range(count)]
    edits = {"premise": " ", "edited_premise": " not ", "control_premise": " never "}
    return pd.DataFrame(
        {role: gap.join(row[:2]) for role, gap in edits.items()} | {"hypothesis": row[2]} for row in parts
    )


def explained(model, tokenizer, table=None, **options):
    table, only = pairs() if table is None else table, ["mediation_directions", "direction_tokens"]
    return nlilab.explain(model, table, tokenizer=tokenizer, only=only, whole_model={"steps": 30}, **options)


def row(result, **key):
    wanted = {"block": 2, "method": "learned", "size": 1, "on": "held_out"} | key
    (found,) = result.tables["mediation_directions"].merge(pd.DataFrame([wanted])).to_dict("records")
    return found


@pytest.fixture(scope="module")
def found():
    """Here the control acts through the same block, and the direction that is learned for "not" is blind to it."""
    *parts, rotation = model_with(NEGATED, OPPOSED, NEGATED)
    model = parts[0]
    with torch.no_grad():  # a second unit of the pooler reads the control, and only beyond a threshold
        model.bert.pooler.dense.weight[1] = 12 * reader(rotation @ OPPOSED)
        model.bert.pooler.dense.bias[1] = -9
        model.classifier.weight[1, 1] = -3
        model.classifier.bias[1] -= 3
    return parts, rotation, explained(*parts)


def test_a_planted_direction_is_recovered_and_named(found):
    _, rotation, result = found
    direction = nlilab.Direction.load(result, block=2)
    assert direction.basis[:, 0] @ (rotation @ NEGATED).numpy() / WIDTH**0.5 > 0.9
    best = row(result)
    assert (best["share"], best["undone"]) == pytest.approx((1, 1), abs=0.1)
    assert (best["named"], row(result, block=1)["named"]) == (True, False)
    assert row(result, on="control", method="all", size=WIDTH)["share"] == pytest.approx(1, abs=0.01)
    others = [row(result, on="control"), row(result, method="neurons"), row(result, method="random")]
    assert max(abs(other["share"]) for other in others) < 0.1
    assert "One learned direction at the input of block 2 carries" in result.findings[0]
    assert "passes every test" in result.findings[0]
    lit = result.tables["direction_tokens"].query("tokens == 'summary' and word == ''").iloc[0]
    assert (lit["original"], lit["edited"]) == pytest.approx((0, SMALL * WIDTH**0.5), abs=0.05)


def test_a_saved_direction_is_measured_on_other_pairs_as_the_search_measured_it(found):
    (model, tokenizer), _, result = found
    direction, table = nlilab.Direction.load(result, block=2), pairs(200).tail(80)
    for edit, on in {"edited_premise": "held_out", "control_premise": "control"}.items():
        other = table[["premise", "hypothesis"]].assign(new=table[edit])
        shares = direction.carries(model, other, tokenizer=tokenizer, columns={"edited_premise": "new"})
        expected = [row(result, on=on)["share"], row(result, on=on, method="all", size=WIDTH)["share"]]
        assert shares["share"].tolist() == pytest.approx(expected, abs=0.03)
        assert shares[["block", "method", "measured_on"]].to_numpy().tolist() == [[2, "learned", 80], [2, "all", 80]]


def test_the_example_of_the_docs_runs_as_it_stands(found, tmp_path, monkeypatch, capsys):
    architectures.save(found[0], tmp_path / "cross-encoder/nli-MiniLM2-L6-H768")
    found[2].save(tmp_path / "explained")
    examples = pairs(40)[["premise", "hypothesis"]].assign(label=["entailment", "neutral"] * 20)
    examples.to_csv(tmp_path / "mine.csv", index=False)
    pairs(40).to_csv(tmp_path / "other_pairs.csv", index=False)
    monkeypatch.chdir(tmp_path)
    code = (ROOT / "docs/directions.md").read_text(encoding="utf-8").split("```")[1].removeprefix("python")
    exec(code.replace("block=4", "block=2"), {})
    assert "learned" in capsys.readouterr().out


def test_removing_and_adding_it_change_the_accuracy_and_leave_the_model_as_it_was(found, tmp_path):
    parts, _, result = found
    result.save(tmp_path)
    direction, table = nlilab.Direction.load(tmp_path, 2), pairs(30)
    plain = table[["premise", "hypothesis"]].assign(label="entailment")
    examples = pd.concat([plain, plain.assign(premise=table["edited_premise"], label="not_entailment")])

    def right():
        predictions = nlilab.evaluate(tuple(parts), examples, only="predictions").tables["predictions"]
        return predictions.groupby("label")["right"].mean().tolist()

    with direction.removed(parts[0]):
        assert right() == [1, 0]
    with direction.added(parts[0]):
        assert right() == [0, 1]
        with pytest.raises(InputError, match="such as a Direction's"):
            nlilab.explain(tuple(parts), table, only="negation_switches")
    assert right() == [1, 1]
    with pytest.raises(InputError, match="block must be one of 1, 2"):
        nlilab.Direction.load(result, 3)
    with (
        pytest.raises(InputError, match="64 dimensions, and the model 32"),
        direction.added(architectures.build("bert")[0]),
    ):
        pass


def test_a_direction_that_carries_every_contradiction_is_not_named():
    result = explained(*model_with(NEGATED, NEGATED, NEGATED)[:2])
    assert [row(result, on=on)["share"] for on in ("held_out", "control")] == pytest.approx([1, 1], abs=0.1)
    assert (row(result)["specific"], row(result)["named"]) == (False, False)
    assert "No direction is named" in result.findings[0]
    assert "not shown to be specific" in result.findings[0]


def test_a_direction_that_wakes_an_unused_path_is_not_named():
    """Block 1 writes "not" where nothing reads it. The model acts on the word itself, in block 2."""
    model, tokenizer, rotation = model_with(3 * UNREAD, OPPOSED, DORMANT + OPPOSED)
    attention = model.bert.encoder.layer[1].attention
    with torch.no_grad():
        attention.self.query.bias[0] = 100
        attention.self.key.weight[0] = attention.self.value.weight[0] = reader(rotation @ IS_NOT)
        attention.output.dense.weight[:, 0] = SMALL * rotation @ DORMANT
    result = nlilab.explain(
        model, pairs(), tokenizer=tokenizer, only="mediation_directions", whole_model={"checked": 2}
    )
    assert row(result)["share"] > 0.8 > 0.1 > abs(row(result, method="all", size=WIDTH)["share"])
    assert (row(result)["within_whole"], row(result)["named"]) == (False, False)
    assert "more than the whole state" in result.findings[0]


def test_with_no_control_nothing_is_named(found):
    result = explained(*found[0], pairs().drop(columns="control_premise").assign(hypothesis="boat"))
    assert pd.isna(row(result)["specific"])
    assert "could not be tested for specificity" in result.findings[0]


@pytest.mark.full
def test_the_workflow_has_the_numbers_of_explain_and_takes_a_file_of_control_pairs(found, tmp_path):
    architectures.save(found[0], tmp_path / "mine")
    (table := pairs()).drop(columns="control_premise").to_csv(tmp_path / "pairs.csv", index=False)
    table.assign(edited_premise=table.pop("control_premise")).to_csv(tmp_path / "other.csv", index=False)
    study = {"models": [str(tmp_path / "mine")], "pairs": [{"file": "pairs.csv", "control": "other.csv"}]}
    study["whole_model"] = {"steps": 30, "seeds": 2, "checked": 1}
    output = succeed(tmp_path, {"neuron_study": study}, "mediation_directions")
    assert {"learn_directions": 1, "screen_neurons": 1, "read_own_pairs": 2}.items() <= jobs(output).items()
    stored = pd.read_csv(tmp_path / "out/tables/mediation_directions.tsv", sep="\t")
    np.testing.assert_allclose(stored["share"], found[2].tables["mediation_directions"]["share"], atol=0.01)
    direction = nlilab.Direction.load(tmp_path / "out", 2, 4)
    with direction.removed(found[0][0]):
        assert direction.basis.shape == (WIDTH, 4)
    assert [path for path in tmp_path.glob("out/tables/*") if str(tmp_path).encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("An old dog was big.", "The dog was old.", "A new dog was big."),
        ("Men ran.", "Some men ran.", "Women ran."),
        ("The old dog.", "A dog.", None),
        ("An old-fashioned hat.", "It was old.", None),
        ("The old hat.", "The old hat is not new.", None),
        ("a good film", "", "a bad film"),
    ],
)
def test_the_default_control_swaps_a_word_that_both_sentences_have(text, other, expected):
    assert with_an_opposite(text, other) == expected


def test_the_default_control_edits_the_sentence_that_the_pair_does_and_only_of_an_entailment():
    pair = {"premise": "It is big.", "edited_premise": "It is big.", "hypothesis": "A big one."}
    pair |= {"edited_hypothesis": "Not a big one.", "label": "entailment"}
    (made,), _ = controls_for([pair, pair | {"label": "neutral"}])
    assert (made["edited_premise"], made["edited_hypothesis"]) == ("It is big.", "A small one.")
