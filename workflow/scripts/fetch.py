"""Download data and models, or generate the demo corpus."""

from pathlib import Path

from job import Job, run
from nlilab.storage import write_record


def generate_corpus(job: Job) -> None:
    from nlilab.data.releases.demo.stand_in_files import generate

    marker = Path(job.output[-1])
    generate(marker.parent)


def download(job: Job) -> None:
    from nlilab.data.releases.download import obtain

    origin = obtain(job.params.release, Path(job.output.file), job.cache, job.options["mirror"])
    write_record(job.output.origin, origin)


def download_own(job: Job) -> None:
    from nlilab.data.tables import hub_sets

    origin = hub_sets.download(**job.params.source, destination=Path(job.output.table))
    write_record(job.output.origin, origin, ["datasets"])


def fetch_encoder(job: Job) -> None:
    from nlilab.models.snapshots import resolve

    patched = job.wildcards.study == "neuron_study" and job.params.name == job.options["trained_encoder"]
    write_record(job.output[0], resolve(job.params.name, job.params.revision, patched=patched))


def fetch_embedder(job: Job) -> None:
    from nlilab.papers.collection.embeddings import resolve

    write_record(job.output[0], resolve(job.params.name, job.params.revision))


run(globals())
