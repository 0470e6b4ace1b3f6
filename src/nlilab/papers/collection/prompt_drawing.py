"""Draw each protocol's prompts."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

from nlilab.data.writing_protocols import PROTOCOLS
from nlilab.papers.collection.texts import Premise, WritingPrompt

BATCHES = ("pilot", "main")
Matches = Callable[[Sequence[int]], Iterator[Premise | str]]
"""From premises' rows to each one's similar sentence, or the reason that it has none."""


def _lot(premise: Premise, seed: int) -> int:
    """A random number that depends on the premise's text and the seed alone."""
    return int.from_bytes(hashlib.sha256(f"{seed} {premise['id']}".encode()).digest())


def _own_rows(name: str, premises: Sequence[Premise], seed: int) -> list[int]:
    """The rows of a protocol's own premises, in their order of drawing.

    Both depend on a premise's text alone. So no two protocols share one, and asking for more prompts keeps the first.
    """
    rivals = [other for other, protocol in PROTOCOLS.items() if protocol.unit == PROTOCOLS[name].unit]
    lots = [_lot(premise, seed) for premise in premises]
    rows = [row for row, lot in enumerate(lots) if rivals[lot % len(rivals)] == name]
    return sorted(rows, key=lambda row: lots[row])


def _prompt(name: str, batch: str, premise: Premise, match: Premise | None) -> WritingPrompt:
    """`match` is None for a protocol that needs none."""
    protocol = PROTOCOLS[name]
    prompt: WritingPrompt = {"protocol": name, "batch": batch, "prompt_id": premise["id"], "premise": premise["text"]}
    if protocol.seed:
        prompt["seed"] = (match or premise)["text"]
    if match and protocol.contrasts:
        prompt["contrast"] = match["text"]
    prompt["source"] = premise["source"]
    if match:
        prompt["match_source"] = match["source"]
    return prompt


def draw(
    name: str, premises: Sequence[Premise], pilot: int, main: int, seed: int, matches: Matches | None
) -> tuple[list[WritingPrompt], Counter[str]]:
    """The prompts, the pilot's first, and what became of the protocol's premises. `premises` are of its unit."""
    rows = _own_rows(name, premises, seed)
    prompts: list[WritingPrompt] = []
    counts = Counter(dict.fromkeys(BATCHES, 0))
    candidates: Iterator[Premise | str | None] = repeat(None)
    if matches and PROTOCOLS[name].needs_a_match:
        candidates = matches(rows)
    for row, match in zip(rows, candidates, strict=False):
        if len(prompts) == pilot + main:
            break
        if isinstance(match, str):
            counts[match] += 1
            continue
        batch = "pilot" if len(prompts) < pilot else "main"
        prompts.append(_prompt(name, batch, premises[row], match))
        counts[batch] += 1
    counts["not needed"] = len(rows) - counts.total()
    return prompts, counts
