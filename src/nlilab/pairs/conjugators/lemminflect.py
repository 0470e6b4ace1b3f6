"""Base forms from lemminflect, the default conjugator."""

from functools import cache

from lemminflect import getAllInflections, getAllLemmas, getLemma


@cache
def lemma(word: str, tag: str) -> str:
    """The base form of a verb with this Penn tag, in lower case."""
    word = word.lower()
    candidates = getAllLemmas(word, upos="VERB").get("VERB") or getLemma(word, upos="VERB")
    # A form can belong to two verbs ("found", "lay", "saw"): the tag tells which.
    for candidate in candidates:
        if word in getAllInflections(candidate, upos="VERB").get(tag, ()):
            return candidate
    return candidates[0] if candidates else word
