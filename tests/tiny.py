"""Small, randomly initialised encoders of the three families, with real tokenizers over a small vocabulary."""

import string

import torch
import transformers as tf
from tokenizers.pre_tokenizers import ByteLevel

from nlilab.data.releases.demo import scenes

FAMILIES = ("bert", "roberta", "xlnet")
# Other words fall apart into several pieces, as rare words do with a real vocabulary.
WORDS = [
    *("the", "The", "at", "not", "never", "probably", "did", "does", "has", "will", "red", "blue"),
    *scenes.PEOPLE,
    *scenes.THINGS,
    *scenes.PLACES,
    *dict.fromkeys(form for verb in scenes.VERBS for form in verb),
]
CHARACTERS = string.ascii_letters + string.digits + string.punctuation
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}


def numbered(pieces):
    return {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}


def bert(**options):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *CHARACTERS, *("##" + c for c in CHARACTERS)]
    tokenizer = tf.BertTokenizer(vocab=numbered(pieces))
    return tf.BertModel(tf.BertConfig(vocab_size=len(tokenizer), **SIZES | options)), tokenizer


def roberta(**options):
    spaced = ["Ġ" + word for word in WORDS]
    merges = list(dict.fromkeys((word[:end], word[end]) for word in spaced for end in range(1, len(word))))
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    tokenizer = tf.RobertaTokenizer(vocab=numbered(pieces), merges=merges)
    config = tf.RobertaConfig(vocab_size=len(tokenizer), type_vocab_size=1, **SIZES | options)
    return tf.RobertaModel(config), tokenizer


def xlnet(**options):
    special = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"]
    pieces = [*special, "▁", *("▁" + word for word in WORDS), *CHARACTERS]
    tokenizer = tf.XLNetTokenizer(vocab=[(piece, -1.0) for piece in dict.fromkeys(pieces)])
    config = tf.XLNetConfig(vocab_size=len(tokenizer), d_model=32, n_layer=2, n_head=4, d_inner=64, **options)
    return tf.XLNetModel(config), tokenizer


def save(family, folder, **options):
    torch.manual_seed(0)
    # Larger weights than the default, so that the output of an untrained model depends on its input.
    for part in globals()[family](initializer_range=0.1, **options):
        part.save_pretrained(folder)
    return folder
