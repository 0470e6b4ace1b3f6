"""What each step of the whole-model study starts from."""

from collections.abc import Iterator
from contextlib import contextmanager

from nlilab.explanation.artifacts import Pairs, StudiedModel
from nlilab.explanation.mediation.aligned_set import AlignedSet, align_set
from nlilab.explanation.study import on_pairs
from nlilab.pipeline.declarations import Context
from nlilab.runtime.resume import Resume


@contextmanager
def on_aligned_pairs(
    context: Context, model: StudiedModel, pairs: Pairs, max_pairs: int | None
) -> Iterator[tuple[AlignedSet, Resume | None]]:
    """The steps that run in one process align the pairs, and check the patching, only once."""
    with on_pairs(context, model, pairs) as (study, resume):
        if max_pairs not in study.aligned:
            study.aligned[max_pairs] = align_set(study.subject, study.rows, study.record, max_pairs)
        yield study.aligned[max_pairs], resume
