"""The fast paths of patching and of prediction are checked on a run's own longest and most padded inputs."""

import pytest
import torch
import transformers as tf

import architectures
from nlilab.errors import InputError
from nlilab.explanation.mediation.alignment import align
from nlilab.explanation.mediation.checks import check_extremes, checked
from nlilab.explanation.mediation.sweep import sweep_pairs
from nlilab.explanation.mediation.traces import encode_pairs
from nlilab.models.encoding import encode
from nlilab.models.heads import TaskModel
from nlilab.models.loading import with_tokenizer
from nlilab.models.subjects import Subject
from nlilab.tasks.task import Item, Segment
from nlilab.training.predictions import PREDICTION_BATCH, predict


def pair(before, after=0):
    start, end = "the boat " * before, " the lamp" * after
    return {"premise": f"{start}did{end}", "edited_premise": f"{start}did not{end}", "hypothesis": "red"}


SHORT = [pair(1)] * 9


def aligned(subject, pairs):
    return [align(row, subject) for row in pairs]


@pytest.fixture(scope="module")
def long_rope():
    return Subject("phi", with_tokenizer("phi", *architectures.long_rope(128)))


@pytest.mark.parametrize("pairs", [[*SHORT, pair(70)], [pair(1, 70)] * 2, [pair(70, 70), pair(1, 70)]])
def test_states_that_are_wrong_only_on_long_inputs_are_refused(long_rope, pairs):
    hooked = checked(long_rope, aligned(long_rope, SHORT))
    with pytest.raises(InputError, match="does not give the outputs of plain calls"):
        checked(long_rope, aligned(long_rope, pairs))
    with pytest.raises(InputError, match="does not give the outputs of plain calls"):
        check_extremes(hooked, aligned(long_rope, pairs))


def test_a_model_that_sees_its_padding_is_refused_though_the_first_pairs_need_none():
    subject = Subject("leaky", with_tokenizer("leaky", *architectures.build("bert")))
    subject.model.bert.embeddings.register_forward_hook(lambda _, given, states: states + states[:, 20:].sum(1, True))
    checked(subject, aligned(subject, SHORT))
    with pytest.raises(InputError, match="in a padded batch"):
        checked(subject, aligned(subject, [*SHORT, pair(20)]))


def test_the_last_blocks_shortcut_is_tried_on_the_longest_pair():
    """Only in a long input does this model read any token but the first."""
    subject = Subject("pooling", with_tokenizer("pooling", *architectures.build("bert")))
    subject.model.bert.pooler.register_forward_pre_hook(lambda _, given: given[0] + given[0][:, 20:].sum(1, True))
    hooked = checked(subject, aligned(subject, SHORT))
    with pytest.raises(InputError, match="a run that restarts at the last block"):
        check_extremes(hooked, aligned(subject, [pair(20)]))


def test_a_last_block_that_the_sweep_would_compute_wrongly_is_refused():
    """In a BERT that is set up as a decoder, the first token reads no other."""
    pretrained = with_tokenizer("causal", *architectures.build("bert", is_decoder=True))
    pretrained.tokenizer.model_max_length = 64
    with pytest.raises(InputError, match="the sweep of layer 3 gives"):
        sweep_pairs(encode_pairs(SHORT, pretrained), pretrained, [1, 2, 3])


@pytest.mark.parametrize("head", ["summary", "choice"])
@pytest.mark.parametrize(("family", "reads_padding"), [("bert", False), ("convbert", True)])
def test_a_trained_model_predicts_what_each_input_gets_alone(family, reads_padding, head):
    """The first batch needs no padding."""
    encoder, tokenizer = architectures.build(family, tf.AutoModel)
    pretrained = with_tokenizer(family, encoder, tokenizer)
    model = TaskModel(pretrained, head, ("yes", "no")).eval()
    texts = ["red"] * PREDICTION_BATCH + ["the boat " * count for count in (1, 2, 9)]
    choices = [[text, f"{text} not"] if head == "choice" else [text] for text in texts]
    items = encode([Item([[Segment(text)] for text in row], "yes") for row in choices], pretrained, 64, "total")

    def plain(text):
        return model.head.output(encoder(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, 0])

    with torch.no_grad():
        expected = torch.stack([torch.cat(list(map(plain, row))) for row in choices])
    calls = []
    model.register_forward_pre_hook(lambda *_: calls.append(1))
    assert predict(model, pretrained, items) == pytest.approx(expected.numpy(), abs=1e-4)
    assert (len(calls) > len(items)) == reads_padding
