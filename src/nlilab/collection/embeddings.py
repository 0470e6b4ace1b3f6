"""Sentence embeddings, written to disk as they come."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import trange

from nlilab.errors import InputError

_AT_ONCE = 4096


def embed(texts: Sequence[str], model: Path, device: str, destination: Path) -> None:
    """Save [texts, width], each of length one."""
    try:
        from sentence_transformers import SentenceTransformer  # only its own environment has it
    except ImportError as error:
        advice = "Add --sdm conda, or install them here: pip install faiss-cpu sentence-transformers"
        raise InputError(f"edit_other and contrast need sentence-transformers and FAISS. {advice}") from error
    encoder = SentenceTransformer(str(model), device=device, local_files_only=True)
    shape = (len(texts), len(encoder.encode("")))
    saved = np.lib.format.open_memmap(destination, "w+", np.float32, shape)
    for start in trange(0, len(texts), _AT_ONCE, desc="embedding", mininterval=10):
        part = list(texts[start : start + _AT_ONCE])
        saved[start : start + _AT_ONCE] = encoder.encode(part, normalize_embeddings=True, show_progress_bar=False)
    saved.flush()
