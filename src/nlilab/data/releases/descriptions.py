"""How releases and splits are described. A job is handed its own, so that adding another reruns nothing."""

from dataclasses import dataclass, field

LABELS = ("entailment", "neutral", "contradiction")


@dataclass(frozen=True)
class Download:
    name: str
    """Its name in the cache, and on a mirror."""
    url: str
    sha256: str | None
    # These two have no say in what is downloaded, so receipts leave them out.
    git_blob: str | None = field(default=None, compare=False)
    """Its id in its publisher's repository, where no SHA-256 is known."""
    second_url: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class HubCopy:
    """The same rows on the Hugging Face hub."""

    repository: str
    subset: str | None
    split: str


@dataclass(frozen=True)
class Release:
    path: str
    """Where the file lies in a data_dir."""
    rows: int
    """Its official number of labelled examples. MultiRC counts questions, and ReCoRD queries."""
    download: Download
    member: str | None = None
    """Its name inside the download, if that is an archive."""
    hub: HubCopy | None = None


@dataclass(frozen=True)
class Split:
    title: str
    files: dict[str, str]
    """From a release file to the name of its reader."""
    genre: str | None = None
    first: int | None = None
    sample: int | None = None
