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
    trees = {}
    for text, parsed in zip(texts, pipeline.pipe(texts), strict=True):
        trees[text] = penn_tree([Token(token.text, token.tag_, token.dep_, token.head.i) for token in parsed])
    return trees, f"spaCy {spacy.__version__}, {MODEL} {pipeline.meta['version']}"
