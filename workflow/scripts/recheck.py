"""Put a model that an earlier release patched or trained to the checks that a new run would make."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.nn.functional import pad

from job import Job, run
from model_job import running
from nlilab.explanation.artifacts import MODEL, PAIRS
from nlilab.explanation.mediation.aligned_set import align_set
from nlilab.explanation.mediation.checks import alike
from nlilab.explanation.mediation.sweep import sweep_pairs
from nlilab.explanation.mediation.traces import encode_pairs, has_top_layers
from nlilab.explanation.study import Study
from nlilab.models.loading import load_encoder
from nlilab.models.snapshots import folder_of
from nlilab.reruns.migrations.rechecks import recheck_padding, recheck_patching, write_outcome
from nlilab.storage import read_record


@contextmanager
def _study(job: Job) -> Iterator[Study]:
    model = MODEL.load(Path(job.input.model))
    pairs = PAIRS.load(Path(job.input.pairs), Path(job.input.record))
    with running(job) as (device, _):
        yield Study(model, pairs, device)


def _note(job: Job, study: str, check: Callable[[], None]) -> None:
    folder = f"{study}/{job.wildcards.model}/{job.wildcards.pairs}"
    write_outcome(job.output.outcome, recheck_patching(check, folder, f"this model on the {job.wildcards.pairs} pairs"))


def recheck_sweep(job: Job) -> None:
    def check() -> None:
        with _study(job) as study:
            subject = study.subject
            if has_top_layers(subject):
                pairs = encode_pairs(study.rows, subject.pretrained)
                sweep_pairs([min(pairs, key=len), max(pairs, key=len)], subject.pretrained, job.params.layers)

    _note(job, "sweeps", check)


def recheck_whole_model(job: Job) -> None:
    def check() -> None:
        with _study(job) as study:
            align_set(study.subject, study.rows, study.record, job.params.max_pairs)

    _note(job, "whole_model", check)


def recheck_encoder(job: Job) -> None:
    pretrained = load_encoder(folder_of(read_record(job.input[0])))
    model = pretrained.model.eval()
    ids = pretrained.tokenizer("It rained.", return_tensors="pt")["input_ids"]

    @torch.no_grad()
    def states(padding: int) -> torch.Tensor:
        """[1, tokens, width]: those of the sentence's own tokens."""
        padded = pad(ids, (0, padding), value=pretrained.tokenizer.pad_token_id or 0)
        output = model(input_ids=padded, attention_mask=pad(torch.ones_like(ids), (0, padding)))
        return output.last_hidden_state[:, : ids.shape[1]]

    reads_padding = not alike(states(padding=16), states(padding=0))
    write_outcome(job.output.outcome, recheck_padding(job.wildcards.encoder, reads_padding=reads_padding))


run(globals())
