"""A small BERT, built by hand, in which negation passes through chosen feed-forward neurons of the first block.

Each signal is a row of a Hadamard matrix. So it survives layer normalisation, and no one residual neuron holds it.
"""

import torch
import transformers as tf
from scipy.linalg import hadamard

import tiny

WIDTH = 64
_, CARRIER, IS_NOT, IN_HYPOTHESIS, WORD, SAW_NOT, CONTENT, NEGATED, *_ = torch.tensor(
    hadamard(WIDTH), dtype=torch.float32
)
SMALL = 0.05
"""The signals' size beside the carrier, which keeps layer normalisation nearly linear."""


def reader(direction):
    """Weights that give a signal's value."""
    return direction / WIDTH / SMALL


@torch.no_grad()
def save(folder, neurons, labels=("NEUTRAL", "ENTAILMENT", "CONTRADICTION")):
    tokenizer = tiny.bert()[1]
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = tf.BertConfig(vocab_size=len(tokenizer), hidden_act="relu", id2label=dict(enumerate(labels)), **sizes)
    model = tf.BertForSequenceClassification(config)
    for name, parameter in model.named_parameters():
        parameter.fill_(float("LayerNorm.weight" in name))

    words = model.bert.embeddings.word_embeddings.weight
    words += CARRIER + SMALL * torch.randn(len(words), 1, generator=torch.Generator().manual_seed(0)) * WORD
    words[tokenizer.vocab["not"]] += SMALL * IS_NOT
    model.bert.embeddings.token_type_embeddings.weight[1] = SMALL * IN_HYPOTHESIS

    # One head looks for a "not" in the premise. The other averages the hypothesis's words.
    block = model.bert.encoder.layer[0]
    heads = {0: (IS_NOT - 2 * IN_HYPOTHESIS, IS_NOT, SAW_NOT), WIDTH // 2: (IN_HYPOTHESIS, WORD, 5 * CONTENT)}
    for start, (key, value, output) in heads.items():
        block.attention.self.query.bias[start] = 100
        block.attention.self.key.weight[start] = reader(key)
        block.attention.self.value.weight[start] = reader(value)
        block.attention.output.dense.weight[:, start] = SMALL * output
    for neuron in neurons:
        block.intermediate.dense.weight[neuron] = reader(SAW_NOT)
        block.output.dense.weight[:, neuron] = SMALL * NEGATED / len(neurons)

    # The hypothesis matters as much as negation does, so that each prediction has inputs of both kinds.
    model.bert.pooler.dense.weight[0] = 0.1 * (reader(CONTENT) - reader(NEGATED))
    model.classifier.weight[1, 0] = 10
    model.classifier.bias[0] = -3
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
