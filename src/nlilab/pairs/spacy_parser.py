"""Parse premises with spaCy."""

from collections.abc import Sequence

from nlilab.errors import InputError
from nlilab.pairs.dependencies import Token, penn_tree

MODEL = "en_core_web_sm"


def parse(texts: Sequence[str]) -> tuple[dict[str, str], str]:
    """Each text's Penn tree, and the versions that made them."""
    try:
        import spacy  # only its own environment has it

        pipeline = spacy.load(MODEL, exclude=["ner", "lemmatizer"])
    except (ImportError, OSError) as error:
        raise InputError(
            f"{len(texts):,} premises have to be parsed, which needs spaCy and its model {MODEL}. Add --sdm conda, "
            f"or install them here: pip install spacy && python -m spacy download {MODEL}"
        ) from error
    trees = (penn_tree([Token(t.text, t.tag_, t.dep_, t.head.i) for t in parsed]) for parsed in pipeline.pipe(texts))
    return dict(zip(texts, trees, strict=True)), f"spaCy {spacy.__version__}, {MODEL} {pipeline.meta['version']}"
