"""Draw each protocol's prompts."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

from nlilab.data.writing_protocols import PROTOCOLS
from nlilab.records import Example

BATCHES = ("pilot", "main")
Matches = Callable[[Sequence[int]], Iterator[Example | str]]


def _share(name: str, premises: Sequence[Example], seed: int) -> list[int]:
    """The rows of a protocol's own premises, in their order of drawing.

    Both depend on a premise's text alone. So no two protocols share one, and asking for more prompts keeps the first.
    """
    rivals = [other for other, protocol in PROTOCOLS.items() if protocol.unit == PROTOCOLS[name].unit]
    lots = [int.from_bytes(hashlib.sha256(f"{seed} {premise['id']}".encode()).digest()) for premise in premises]
    return sorted((row for row, lot in enumerate(lots) if rivals[lot % len(rivals)] == name), key=lots.__getitem__)


def draw(
    name: str, premises: Sequence[Example], pilot: int, main: int, seed: int, matches: Matches | None
) -> tuple[list[Example], Counter[str]]:
    """The prompts, the pilot's first, and what became of the protocol's premises. `premises` are of its unit."""
    protocol, rows = PROTOCOLS[name], _share(name, premises, seed)
    prompts: list[Example] = []
    counts = Counter(dict.fromkeys(BATCHES, 0))
    candidates = matches(rows) if matches and protocol.needs_a_match else repeat({})
    for row, match in zip(rows, candidates, strict=False):
        if len(prompts) == pilot + main:
            break
        if isinstance(match, str):
            counts[match] += 1
            continue
        premise, batch = premises[row], BATCHES[len(prompts) >= pilot]
        prompt = {"protocol": name, "batch": batch, "prompt_id": premise["id"], "premise": premise["text"]}
        if protocol.seed:
            prompt["seed"] = (match or premise)["text"]
        if protocol.contrasts:
            prompt["contrast"] = match["text"]
        prompts.append(prompt | {"source": premise["source"]} | ({"match_source": match["source"]} if match else {}))
        counts[batch] += 1
    counts["not needed"] = len(rows) - counts.total()
    return prompts, counts
