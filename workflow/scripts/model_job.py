"""What the entry points that run a model share: a device, and state to resume from."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from job import Job
from nlilab.runtime.devices import claim_device
from nlilab.runtime.resume import Resume
from nlilab.wiring.slurm import save_every


@contextmanager
def running(job: Job) -> Iterator[tuple[torch.device, Resume]]:
    """Enter it once the task and the model are loaded, so that their code is part of the recipe."""
    torch.set_num_threads(job.threads)
    torch.cuda.empty_cache()  # of any attempt that had too small a share
    with claim_device(job.options["device"], job.options["gpu_jobs"]) as device:
        yield device, Resume(job.scratch, job.recipe(), save_every(job.options["save_every"])).under(device.type)
