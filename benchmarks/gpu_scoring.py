"""Scoring on a GPU against sentence-transformers' CrossEncoder, with random models of the real sizes."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, PreTrainedTokenizerBase

from measures import Line
from nlilab.models.loading import load_for_scoring
from nlilab.models.scorer import Pair
from nlilab.tasks.nli import TASK
from scoring_race import Runner, at_best_batch_size, nlilab_in, race

_SIZES = {"num_hidden_layers": 6, "hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 3072}
_RELATIVE = {"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"], "share_att_key": True}
_MODELS = {
    "MiniLM": {"model_type": "bert", **_SIZES},
    "DeBERTa": {
        "model_type": "deberta-v2",
        "position_biased_input": False,
        "pooler_hidden_size": 768,
        **_SIZES,
        **_RELATIVE,
    },
}
_BATCH_SIZES = (32, 128, 512)
_SPREAD_OF_LOGITS = 3
"""About that of a trained model. With a random head's, every pair would be a close call."""


def _save(
    settings: Mapping[str, object], tokenizer: PreTrainedTokenizerBase, pairs: Sequence[Pair], folder: Path
) -> None:
    torch.manual_seed(0)
    config = AutoConfig.for_model(vocab_size=len(tokenizer), id2label=dict(enumerate(TASK.labels)), **settings)
    model = AutoModelForSequenceClassification.from_config(config).eval()
    with torch.no_grad():
        logits = model(**tokenizer(list(pairs[:16]), padding=True, return_tensors="pt")).logits
        model.classifier.weight *= _SPREAD_OF_LOGITS / logits.std()
    tokenizer.model_max_length = 512
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _cross_encoder(folder: Path, dtype: str, device: torch.device, pairs: Sequence[Pair]) -> Runner:
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(str(folder), device=str(device), model_kwargs={"dtype": dtype})

    def logits(pairs: Sequence[Pair], batch_size: int) -> np.ndarray:
        return model.predict(pairs, batch_size=batch_size, show_progress_bar=False)

    return at_best_batch_size(logits, pairs, _BATCH_SIZES)


def against_cross_encoder(
    scratch: Path, tokenizer: PreTrainedTokenizerBase, by_length: Mapping[str, Sequence[Pair]], device: torch.device
) -> Iterator[Line]:
    if not find_spec("sentence_transformers"):
        print("Skipped: scoring against CrossEncoder needs sentence-transformers.")
        return
    for name, settings in _MODELS.items():
        folder = scratch / name
        _save(settings, tokenizer, by_length["short"], folder)
        pretrained = load_for_scoring(folder)
        pretrained.model.to(device)
        for length, pairs in by_length.items():
            rivals = {
                dtype: _cross_encoder(folder, dtype, device, pairs) for dtype in ("float32", "float16", "bfloat16")
            }
            results = race({**rivals, "nlilab": nlilab_in("bf16", pretrained)}, pairs)
            best = min(rivals, key=lambda dtype: results[dtype].seconds)
            work = f"{name}, {length} inputs: nlilab in bf16"
            yield Line(work, len(pairs) / results["nlilab"].seconds, "pairs a second")
            ratio = results[best].seconds / results["nlilab"].seconds
            yield Line(f"{work}, against CrossEncoder in {best}", ratio, "times", at_least=2)
