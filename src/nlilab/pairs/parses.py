"""Penn trees whose words know their place in the raw text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from nltk.tree import Tree

from nlilab.pairs.skips import Reason, Skipped

_QUOTES = "``|''|[\"'`\u2018\u2019\u201c\u201d\u00ab\u00bb]"
_SPELLINGS = {
    "-LRB-": r"\(",
    "-RRB-": r"\)",
    "-LSB-": r"\[",
    "-RSB-": r"\]",
    "-LCB-": r"\{",
    "-RCB-": r"\}",
    "``": _QUOTES,
    "''": _QUOTES,
    "`": _QUOTES,
    "'": _QUOTES,
    "--": "-+|[\u2013\u2014]",
    "...": r"\.(?:\s?\.)+|\u2026",
}
"""How the raw text can spell each of the Treebank's own tokens."""
_CHARACTER_SPELLINGS = {" ": r"\s", "?": r"[^\x20-\x3e\x40-\x7e]", "&": "&(?:amp;)?"}
"""The tokenizer writes "?" for a character that it can't encode, and "&" for its HTML entity."""
_ESCAPED = re.compile("|".join(map(re.escape, _SPELLINGS)) + "|.", re.DOTALL)
# The parser's tokenizer drops soft hyphens and characters that it can't decode.
_DROPPED = r"[^\x21-\x7e]*?"


@dataclass(eq=False)
class Node:
    """A phrase, or a word (no children; `word` is in lower case and spans text[start:end])."""

    label: str
    children: list[Node] = field(default_factory=list)
    parent: Node | None = field(default=None, repr=False)
    word: str = ""
    index: int = -1
    start: int = -1
    end: int = -1

    def words(self) -> list[Node]:
        if not self.children:
            return [self]
        return [word for child in self.children for word in child.words()]

    def ancestors(self) -> list[Node]:
        return [self.parent, *self.parent.ancestors()] if self.parent else []


def read_parse(text: str, parse: str) -> Node:
    """The tree, with its words aligned to `text`. Raises Skipped if it is malformed or of another text."""
    try:
        # MNLI has backslash as a token, which some nltk versions read as escaping the bracket after it.
        root = _convert(Tree.fromstring(parse.replace("\\)", "\\ )")))
    except (ValueError, RecursionError) as error:
        raise Skipped(Reason.BAD_PARSE) from error
    position = 0
    for index, word in enumerate(root.words()):
        word.index = index
        word.start, word.end = _locate(word.word, text, position)
        word.word = word.word.lower().replace("\u2019", "'")
        position = word.end
    if re.search("[A-Za-z0-9]", text[position:]):
        raise Skipped(Reason.MISMATCH)
    return root


def _convert(tree: Tree) -> Node:
    is_word = [isinstance(child, str) for child in tree]
    if not is_word or any(is_word) != all(is_word):
        raise ValueError("a node holds either words or phrases")
    if all(is_word):
        # One token can hold spaces: "1 1/2".
        return Node(tree.label(), word=" ".join(tree))
    node = Node(tree.label().split("-")[0], [_convert(child) for child in tree])
    for child in node.children:
        child.parent = node
    return node


def _locate(token: str, text: str, position: int) -> tuple[int, int]:
    """The characters of the token that comes next in the text, after `position`."""
    start = len(text) - len(text[position:].lstrip())
    if text.startswith(token, start):
        return start, start + len(token)
    pieces = (_spelling(piece) for piece in _ESCAPED.findall(token))
    pattern = re.compile(f"{_DROPPED}({_DROPPED.join(pieces)})")
    if match := pattern.match(text, start):
        return match.span(1)
    if not any(character.isalnum() for character in token):
        # The tokenizer adds a full stop after a final abbreviation.
        return position, position
    raise Skipped(Reason.MISMATCH)


def _spelling(piece: str) -> str:
    """A pattern for the ways in which the raw text can spell a piece of a token."""
    if piece in _SPELLINGS:
        return f"(?:{re.escape(piece)}|{_SPELLINGS[piece]})"
    return _CHARACTER_SPELLINGS.get(piece, re.escape(piece))
