"""Learn a subspace at each block's input on one half of the premises, and put it to the tests on the other."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from nlilab.data.samples import sample
from nlilab.explanation.artifacts import Pairs
from nlilab.explanation.mediation import directions
from nlilab.explanation.mediation.aligned_set import AlignedSet
from nlilab.explanation.mediation.alignment import Aligned, align, mismatched
from nlilab.explanation.mediation.checks import check_extremes
from nlilab.explanation.mediation.directions import SIZES, Lesson, agreement, lessons, search, shifts
from nlilab.explanation.mediation.fingerprints import fingerprint
from nlilab.explanation.mediation.hooks import Hooked, Run
from nlilab.explanation.mediation.passes import batches_of, measure_pairs
from nlilab.explanation.mediation.screening import total_effects
from nlilab.explanation.mediation.sites import INDIRECT, RESIDUAL, TOKENS, Site
from nlilab.explanation.ranking import scores
from nlilab.measurements import Measurements
from nlilab.progress import progress
from nlilab.runtime.resume import Resume

_MOST_LESSONS = 240
"""Pairs to learn from. Their states are all held in memory."""
_FEWEST_CONTROLS = 50
"""That are measured, if there are so many."""
_TOKENS_LISTED = 12
PATCHED, UNDONE = "patched", "undone"


class Test(NamedTuple):
    """One patch of one subspace."""

    block: int
    method: str
    size: int
    test: str
    basis: torch.Tensor | None


class FoundDirections(NamedTuple):
    directions: Measurements
    """Every test, on the held-out pairs."""
    controls: Measurements
    """The plain patches, on the control pairs."""
    subspaces: Measurements
    """It has only rows, as has the next: each learned direction. The first has the model's `fingerprint` too."""
    lit_tokens: Measurements


def _sized(block: int, method: str, basis: torch.Tensor, test: str = PATCHED) -> list[Test]:
    return [Test(block, method, size, test, basis[:, :size]) for size in SIZES if size <= basis.shape[1]]


@torch.no_grad()
def _effects(
    studied: Hooked, hooked: Hooked, tests: Sequence[Test], pairs: Sequence[Aligned]
) -> Iterator[dict[str, torch.Tensor]]:
    """The changes in the `studied` model's probability, if its log-odds move as those of `hooked` do."""
    runs, effects = hooked.plain(pairs, [RESIDUAL]), []
    own = runs if hooked is studied else studied.plain(pairs, ())
    for (block, undone), alike in groupby(tests, lambda test: (test.block, test.test == UNDONE)):
        start, bases = studied.subject.log_odds(own[undone].scores), [test.basis for test in alike]
        moved = shifts(hooked, runs[undone], runs[not undone], Site(RESIDUAL, block), bases)
        effects.append(((start + moved).sigmoid() - start.sigmoid()) * (-1 if undone else 1))
    for total, exact in zip(total_effects(studied, *own), torch.cat(effects).T, strict=True):
        yield {"total": total, "exact": exact}


def _mismatched(half: AlignedSet) -> list[Aligned]:
    order = np.argsort(half.about["premise"], kind="stable")
    partners = np.roll(order, len(order) // 2)[order.argsort()]
    return [mismatched(pair, half.pairs[other]) for pair, other in zip(half.pairs, partners, strict=True)]


def _projections(run: Run, site: Site, basis: torch.Tensor) -> torch.Tensor:
    """[tokens, size]"""
    return run.states[site][run.kinds[site.block] >= 0] @ basis


def _described(hooked: Hooked, taught: Sequence[Lesson], site: Site, basis: torch.Tensor) -> pd.DataFrame:
    """Each direction points the way in which the edit moves the shared tokens, by `shift` on average."""
    changes = [(one.run.taken_from(one.donor, site) - one.run.states[site])[one.run.shared(site)] for one in taught]
    shift = torch.cat([change @ basis for change in changes]).mean(dim=0)
    basis = basis * torch.where(shift < 0, -1, 1)
    centre = torch.cat([_projections(one.run, site, basis) for one in taught]).mean(dim=0)
    module = next(name for name, one in hooked.model.named_modules() if one is hooked.modules[site])
    vectors = [" ".join(f"{value:.9g}" for value in column) for column in basis.T.tolist()]
    columns = {"centre": centre.tolist(), "shift": shift.abs().tolist(), "vector": vectors}
    return pd.DataFrame({"block": site.block, "component": range(1, len(vectors) + 1), "module": module, **columns})


def _lit(hooked: Hooked, taught: Sequence[Lesson], site: Site, first: Mapping) -> pd.DataFrame:
    """How far along the `first` direction each kind of token lies, and then the tokens that lie furthest."""
    basis, parts = torch.tensor([[*map(float, first["vector"].split())]], device=hooked.model.device).T, []
    for one in taught:
        for side, run in {"original": one.run, "edited": one.donor}.items():
            kinds, ids = run.kinds[site.block], run.inputs["input_ids"]
            if site.block not in hooked.stacks[0]:
                ids = run.inputs.get("decoder_input_ids", ids.roll(1, dims=1))
            values = _projections(run, site, basis)[:, 0] - first["centre"]
            columns = {"tokens": kinds[kinds >= 0], "word": ids[kinds >= 0], "value": values}
            parts.append(pd.DataFrame({name: column.tolist() for name, column in columns.items()}).assign(side=side))
    table = pd.concat(parts)
    words = {number: hooked.subject.tokenizer.decode([number]).strip() for number in table["word"].unique()}
    table = table.assign(tokens=np.array(TOKENS)[table["tokens"]], word=table["word"].map(words))

    def means(rows: pd.DataFrame) -> pd.DataFrame:
        by_side = rows.pivot_table("value", ["tokens", "word"], "side").reindex(columns=["original", "edited"])
        return by_side.assign(count=rows[rows["side"] == "edited"].groupby(["tokens", "word"]).size()).reset_index()

    best = means(table[table["word"] != ""]).query("count > 1").nlargest(_TOKENS_LISTED, "edited")
    return pd.concat([means(table.assign(word="")), best]).assign(block=site.block)


class _Search:
    def __init__(self, aligned: AlignedSet, steps: int, resume: Resume | None) -> None:
        self.hooked, self.steps, self._resume = aligned.hooked, steps, resume
        self.first, self.held_out = aligned.among(~aligned.about["held_out"]), aligned.held_out()
        self._chosen = sample(range(len(self.first.pairs)), _MOST_LESSONS)
        self._batches = batches_of([self.first.pairs[index] for index in self._chosen])
        self.taught = self.lessons(self.hooked, self.first.pairs)

    def lessons(self, hooked: Hooked, pairs: Sequence[Aligned], like: Sequence[Lesson] = ()) -> list[Lesson]:
        """`pairs` stand for those of the first half."""
        return lessons(hooked, [pairs[index] for index in self._chosen], self._batches, like)

    def _resumed(self, what: str) -> Resume | None:
        return self._resume and replace(self._resume, folder=self._resume.folder / what.replace(" ", "_"))

    def learned(
        self, what: str, hooked: Hooked, taught: Sequence[Lesson], blocks: Sequence[int], seed: int = 1
    ) -> dict[int, torch.Tensor]:
        resume = self._resumed(f"learning {what}")
        found = (resume and resume.load()) or {}
        with resume.saving(lambda: found) if resume else nullcontext(lambda: None) as between_searches:
            for block in progress(blocks[len(found) :], len(blocks), f"learning {what}", len(found)):
                found[str(block)] = search(hooked, taught, Site(RESIDUAL, block), self.steps, seed)
                between_searches()
        return {block: found[str(block)].to(hooked.model.device) for block in blocks}

    def measured(
        self, what: str, tests: Sequence[Test], pairs: Sequence[Aligned], hooked: Hooked | None = None
    ) -> dict[str, np.ndarray]:
        shapes, measure = (
            {"total": (), "exact": (len(tests),)},
            partial(_effects, self.hooked, hooked or self.hooked, tests),
        )
        if not pairs:
            return {name: np.empty((0, *shape), np.float32) for name, shape in shapes.items()}
        return measure_pairs(pairs, measure, shapes, f"patching {what}", self._resumed(what))


def _rows(tests: Sequence[Test]) -> pd.DataFrame:
    return pd.DataFrame(tests).drop(columns="basis")


def measure_subspace(aligned: AlignedSet, block: torch.nn.Module, basis: torch.Tensor) -> Measurements:
    """A subspace of that block's input, and the whole state, on all the pairs."""
    hooked, (width, size) = aligned.hooked, basis.shape
    number = hooked.blocks.index(block) + 1
    tests = [
        Test(number, "learned", size, PATCHED, basis.to(hooked.model.device)),
        Test(number, "all", width, PATCHED, None),
    ]
    shapes = {"total": (), "exact": (len(tests),)}
    arrays = measure_pairs(aligned.pairs, partial(_effects, hooked, hooked, tests), shapes, "patching", None)
    return Measurements(_rows(tests).drop(columns="test"), aligned.about | arrays, aligned.record)


def _most_promising(
    tests: Sequence[Test], measured: Sequence[Mapping[str, np.ndarray]], count: int | None
) -> list[int]:
    """The blocks at which a learned subspace carries most, up to the whole state's share, less that of the control."""
    own, control = (one["exact"][:, : len(tests)].sum(axis=0) / (one["total"].sum() or np.inf) for one in measured)
    rows = _rows(tests).assign(own=own)
    whole = rows["own"].where(rows["method"] == "all").groupby(rows["block"]).transform("max")
    # A little is left of one that carries both alike, so that it ranks above one that carries nothing.
    rows = rows.assign(lead=np.minimum(own, whole) - 0.9 * abs(control)).query("method == 'learned'")
    return sorted(rows.groupby("block")["lead"].max().sort_values(ascending=False, kind="stable").index[:count])


def learn_directions(
    aligned: AlignedSet,
    screened: Mapping[str, np.ndarray],
    control: Pairs,
    steps: int,
    seeds: int,
    checked: int | None,
    resume: Resume | None = None,
) -> FoundDirections:
    """Only the `checked` most promising blocks get the tests that take further searches."""
    work, hooked = _Search(aligned, steps, resume), aligned.hooked
    held_out, sites = work.held_out, [site for site in hooked.sites if site.kind == RESIDUAL]
    learned, plain = work.learned("directions", hooked, work.taught, [site.block for site in sites]), []
    for site in sites:
        block, width = site.block, hooked.widths[site]
        best = np.argsort(-scores(screened, site, INDIRECT)[0], kind="stable")[: SIZES[-1]]
        others = {"neurons": torch.eye(width)[:, best], "random": directions.random_basis(width, 0)}
        plain += [Test(block, "all", width, PATCHED, None), *_sized(block, "learned", learned[block])]
        plain += [test for name, basis in others.items() for test in _sized(block, name, basis.to(hooked.model.device))]
    tests = [*plain, *(test for block, basis in learned.items() for test in _sized(block, "learned", basis, UNDONE))]
    arrays = work.measured("directions", tests, held_out.pairs)

    rows = sample(control.rows, max(len(held_out.pairs) // 2, _FEWEST_CONTROLS))
    kept = [(row["premise"], pair) for row in rows if (pair := align(row, hooked.subject))]
    check_extremes(hooked, [pair for _, pair in kept])
    on_control = work.measured("the control", plain, [pair for _, pair in kept])
    on_control["premise"] = pd.factorize(np.array([premise for premise, _ in kept]))[0]

    blocks, effects = _most_promising(plain, [arrays, on_control], checked), [arrays["exact"]]
    blank = cache(partial(directions.with_random_weights, hooked, aligned.pairs[0]))
    further: dict[str, Callable[[], tuple[Hooked, Sequence[Lesson], int, Sequence[Aligned]]]] = {
        **{f"seed {n}": lambda n=n: (hooked, work.taught, n, held_out.pairs) for n in range(2, seeds + 1)},
        "mismatched": lambda: (
            hooked,
            work.lessons(hooked, _mismatched(work.first), work.taught),
            1,
            _mismatched(held_out),
        ),
        "random weights": lambda: (blank(), work.lessons(blank(), work.first.pairs, work.taught), 1, held_out.pairs),
    }
    for name, prepare in further.items():
        model, taught, seed, pairs = prepare()
        bases = work.learned(name, model, taught, blocks, seed)
        some = [test for block, basis in bases.items() for test in _sized(block, "learned", basis, name)]
        effects.append(work.measured(name, some, pairs, model)["exact"])
        tests += some
    blank.cache_clear()

    some_pairs = sample(held_out.pairs, _MOST_LESSONS)
    taught = lessons(hooked, some_pairs, batches_of(some_pairs))
    for block, basis in work.learned("the other half", hooked, taught, blocks, seeds + 1).items():
        tests += (some := _sized(block, "learned", basis, "other half"))
        effects.append(np.full((len(held_out.pairs), len(some)), np.nan, np.float32))  # they were learned on these
    alike = [
        agreement(test.basis, learned[test.block][:, : test.size]) if test.basis is not None else np.nan
        for test in tests
    ]

    subspaces = pd.concat(_described(hooked, work.taught, site, learned[site.block]) for site in sites)
    firsts = subspaces[(subspaces["component"] == 1) & subspaces["block"].isin(blocks)].to_dict("records")
    lit = pd.concat(_lit(hooked, taught, Site(RESIDUAL, first["block"]), first) for first in firsts)
    subspaces = subspaces.reset_index(drop=True).assign(fingerprint="")
    subspaces.loc[0, "fingerprint"] = json.dumps(fingerprint(hooked.model), separators=(",", ":"))
    record = aligned.record
    return FoundDirections(
        Measurements(
            _rows(tests).assign(agreement=alike), {**held_out.about, **arrays, "exact": np.hstack(effects)}, record
        ),
        Measurements(_rows(plain), on_control, {**record, "control": control.record}),
        Measurements(subspaces, {}, record),
        Measurements(lit.reset_index(drop=True), {}, record),
    )
