"""Small, randomly initialised models of many architectures, for scoring."""

from dataclasses import asdict

import torch
import transformers as tf
from tokenizers.pre_tokenizers import ByteLevel

import tiny
from nlilab.models.backends.checkpoint import CheckpointBackend

LABELS = ["contradiction", "entailment", "neutral"]
CHAT = (
    "{% for one in messages %}<|{{ one.role }}|>\n{{ one.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>\n{% endif %}"
)
_BART = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "init_std": 0.2}
_BART |= {f"{part}_{size}": 2 for part in ("encoder", "decoder") for size in ("layers", "attention_heads")}
_DEBERTA = {"relative_attention": True, "position_buckets": 8, "pos_att_type": ["p2c", "c2p"], "share_att_key": True}
_WORD_PIECES = {
    "bert": tiny.SIZES,
    "deberta-v2": tiny.SIZES | _DEBERTA | {"position_biased_input": False, "pooler_hidden_size": 32},
    "modernbert": tiny.SIZES | {"local_attention": 8, "cls_token_id": 2, "sep_token_id": 3},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 64},
    "electra": tiny.SIZES | {"embedding_size": 16},
    "albert": tiny.SIZES | {"embedding_size": 16},
    "convbert": tiny.SIZES | {"embedding_size": 32},  # its convolutions read the padding
}
_BYTES = {
    "roberta": tiny.SIZES,
    "mpnet": tiny.SIZES,
    "bart": _BART,
    "t5": {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 1},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4},
    "llama": tiny.SIZES | {"num_key_value_heads": 2},
    "mistral": tiny.SIZES | {"num_key_value_heads": 2, "sliding_window": 16},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2},
}
CLASSIFIERS = [name for name in (*_WORD_PIECES, *_BYTES) if name not in ("mistral", "mamba")]


def _tokenizer(name):
    if name in _WORD_PIECES:
        tokenizer = tiny.bert()[1]
        if name in ("modernbert", "distilbert"):
            tokenizer = tf.DistilBertTokenizer(vocab=tokenizer.get_vocab())
        return tokenizer
    if name in ("roberta", "mpnet", "bart", "t5"):
        return tiny.roberta()[1]
    spaced = ["Ġ" + word for word in [*tiny.WORDS, "Yes", "No"]]
    merges = list(dict.fromkeys((word[:end], word[end]) for word in spaced for end in range(1, len(word))))
    pieces = ["<s>", "<pad>", "</s>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    special = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<s>"}
    return tf.GPT2Tokenizer(
        vocab=tiny.numbered(pieces), merges=merges, pad_token="<pad>" if name == "llama" else None, **special
    )


def build(name, kind=tf.AutoModelForSequenceClassification, **options):
    torch.manual_seed(0)
    tokenizer = _tokenizer(name)
    ids = {f"{token}_token_id": getattr(tokenizer, f"{token}_token_id") for token in ("pad", "bos", "eos")}
    settings = {"initializer_range": 0.2, "id2label": dict(enumerate(LABELS)), **ids, **(_WORD_PIECES | _BYTES)[name]}
    config = tf.AutoConfig.for_model(name, vocab_size=len(tokenizer), **settings | options)
    return kind.from_config(config).eval(), tokenizer


def language_model(name, chat=False, **options):
    kind = tf.AutoModelForSeq2SeqLM if name in ("t5", "bart") else tf.AutoModelForCausalLM
    model, tokenizer = build(name, kind, **options)
    tokenizer.chat_template = CHAT if chat else None
    return model, tokenizer


def long_rope(limit, chat=False):
    """Past `limit` tokens it turns all its keys by other angles, so those of a shorter start can't be reused."""
    tokenizer = language_model("llama", chat)[1]
    factors = {"short_factor": [1.0] * 4, "long_factor": [1.1, 4.0, 16.0, 32.0]}
    rope = {"rope_type": "longrope", "rope_theta": 1e4, **factors}
    limits = {"original_max_position_embeddings": limit, "max_position_embeddings": 1024}
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    sizes = {"vocab_size": len(tokenizer), "initializer_range": 0.2, **tiny.SIZES}
    torch.manual_seed(0)
    return tf.Phi3ForCausalLM(tf.Phi3Config(**sizes, **limits, **ids, rope_parameters=rope)), tokenizer


def save(parts, folder):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def scorer_of(model, prompt, **options):
    """As `evaluate` makes it, of a folder or of a model and its tokenizer."""
    source, held = ("mine", model) if isinstance(model, tuple) else (str(model), None)
    backend = CheckpointBackend("mine", source, options, {"prompt": asdict(prompt)}, held)
    backend.prepare("auto", [])
    return backend.local_scorer(torch.device("cpu"))
