import json
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import tiny
from nlilab.data.releases.catalogue import task_file
from nlilab.errors import InputError
from nlilab.models.encoding import collate, encode, epoch_batches
from nlilab.models.heads import TaskModel
from nlilab.models.loading import load_encoder
from nlilab.tasks.task import Item, Segment, load_task

CPU = torch.device("cpu")


@pytest.fixture(scope="module", params=tiny.FAMILIES)
def pretrained(request, encoders):
    return load_encoder(encoders[request.param])


def letters(text):
    """What all three tokenizers keep of a text."""
    return re.sub("[^a-z0-9]", "", text.lower())


def spelled(ids, pretrained):
    return letters(pretrained.tokenizer.decode(ids, skip_special_tokens=True))


def pair(first, second):
    return Item([[first, second]], "")


def span_texts(items, pretrained, max_length):
    """For each item, the text of the pieces that the head will read, taken from a padded batch."""
    batch = collate(encode(items, pretrained, max_length, "total"), pretrained, CPU)
    rows = zip(batch.inputs["input_ids"], batch.spans, strict=True)
    return [[spelled(ids[span], pretrained) for span in spans] for ids, spans in rows]


@pytest.mark.parametrize("max_length", [500, 48])
def test_real_wic_spans_land_on_the_word(pretrained, max_length, real_data):
    task = load_task("wic")
    examples = list(task.read(real_data / task_file("wic", "validation")))
    marked = [zip(example["sentences"], example["spans"], strict=True) for example in examples]
    expected = [[letters(text[start:end]) for text, (start, end) in spans] for spans in marked]
    assert span_texts([task.items(example)[0] for example in examples], pretrained, max_length) == expected


@pytest.mark.parametrize("max_length", [500, 48])
@pytest.mark.parametrize("split", ["train", "validation"])
def test_real_wsc_spans_land_on_the_released_words(pretrained, split, max_length, real_data):
    path, task = real_data / task_file("wsc", split), load_task("wsc")
    targets = [json.loads(line)["target"] for line in path.read_text(encoding="utf-8").splitlines()]
    expected = [[letters(target[f"span{number}_text"]) for number in (1, 2)] for target in targets]
    assert span_texts([task.items(example)[0] for example in task.read(path)], pretrained, max_length) == expected


def test_a_span_is_the_occurrence_at_its_offsets(pretrained):
    item = pair(Segment("  the zebu saw a zebu.", spans=((17, 21),)), Segment("zebu, or zebu", spans=((0, 4),)))
    ((one,),) = (encoded.inputs for encoded in encode([item], pretrained, 100, "total"))
    assert [spelled(one.ids[span], pretrained) for span in one.spans] == ["zebu", "zebu"]
    assert [spelled(one.ids[: span[0]], pretrained) for span in one.spans] == ["thezebusawa", "thezebusawazebu"]


sentences = st.lists(st.sampled_from(["the", "boat", "zebu", "not", "."]), min_size=1, max_size=25).map(" ".join)


@given(sentences, sentences, st.integers(8, 40))
def test_the_total_limit_cuts_as_the_tokenizer_does(pretrained, first, second, limit):
    (encoded,) = encode([pair(Segment(first), Segment(second))], pretrained, limit, "total")
    expected = pretrained.tokenizer(first, second, truncation="longest_first", max_length=limit)
    assert list(encoded.inputs[0].ids) == expected["input_ids"]
    assert list(encoded.inputs[0].types) == expected.encodings[0].type_ids


def test_the_segment_limit_keeps_the_start_of_each(pretrained):
    first, second = "boat " * 50, "door " * 50
    (encoded,) = encode([pair(Segment(first), Segment(second))], pretrained, 22, "segment")
    starts = [pretrained.tokenizer.encode(text, add_special_tokens=False)[:20] for text in (first, second)]
    kept = [piece for piece in encoded.inputs[0].ids if piece not in pretrained.tokenizer.all_special_ids]
    assert kept == starts[0] + starts[1]


@pytest.mark.parametrize("rule", ["total", "segment"])
def test_a_question_is_never_cut(pretrained, rule):
    question = "did the teacher paint the door " * 5
    (encoded,) = encode([pair(Segment("boat " * 200), Segment(question, whole=True))], pretrained, 16, rule)
    assert spelled(encoded.inputs[0].ids, pretrained).endswith(letters(question))
    assert len(encoded) < 60


def test_an_input_too_long_for_the_encoder_is_an_error(encoders):
    with pytest.raises(InputError, match="takes 512; lower max_length"):
        encode([pair(Segment("boat " * 600), Segment("door"))], load_encoder(encoders["bert"]), 1000, "total")


def test_a_padded_batch_gives_the_summary_of_the_tokenizers_own_inputs(pretrained):
    texts = [("the boat", "a door"), ("the teacher did not paint the boat at the harbor", "the teacher painted it")]
    model = TaskModel(pretrained, "summary", ("a", "b")).eval()
    items = encode([pair(*map(Segment, both)) for both in texts], pretrained, 100, "total")
    # The tokenizer pads XLNet's inputs on the left, and needs asking for their segment ids.
    inputs = pretrained.tokenizer(
        *zip(*texts, strict=True),
        padding=True,
        return_tensors="pt",
        return_token_type_ids=pretrained.model.config.model_type != "roberta",
    )
    states = pretrained.model(**inputs).last_hidden_state[inputs["input_ids"] == pretrained.tokenizer.cls_token_id]
    torch.testing.assert_close(model(collate(items, pretrained, CPU)), model.head.output(states))


@given(st.integers(1, 300), st.integers(1, 9))
def test_an_epoch_holds_every_item_once(count, size):
    batches = epoch_batches(np.arange(count) % 17, size, seed=1, epoch=0)
    assert sorted(np.concatenate(batches)) == list(range(count))
    assert len(batches) == -(-count // size)


def test_batches_are_of_similar_lengths_and_differ_by_seed_and_epoch():
    lengths = np.random.default_rng(0).integers(5, 128, 4000)
    batches = epoch_batches(lengths, 16, seed=1, epoch=0)
    assert sum(lengths[batch].max() * len(batch) for batch in batches) < 1.05 * lengths.sum()
    firsts = [tuple(epoch_batches(lengths, 16, *key)[0]) for key in [(1, 0), (1, 0), (1, 1), (2, 0)]]
    assert firsts[0] == firsts[1]
    assert len(set(firsts)) == 3
