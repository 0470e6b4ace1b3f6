"""How releases and splits are described. A job is handed its own, so that adding another reruns nothing."""

from dataclasses import dataclass, field

LABELS = ("entailment", "neutral", "contradiction")
NOT_ENTAILMENT = "not_entailment"
"""Neutral or contradiction, in a set with two classes."""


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
    """Its official number of labelled examples, or 0 if unknown. MultiRC counts questions, and ReCoRD queries."""
    download: Download
    member: str | None = None
    """Its name inside the download, if that is an archive."""
    hub: HubCopy | None = None
    # These two have no say in what is downloaded either.
    contents: str | None = field(default=None, compare=False)
    """The start of `intake`'s digest of its sentences and labels. Unlike a checksum, that outlasts a re-save."""
    stand_in: str | None = field(default=None, compare=False)
    """The path of a file that is read in its place, from a data_dir that has only that."""


@dataclass(frozen=True)
class Split:
    title: str
    files: dict[str, str]
    """From a release file to the name of its reader."""
    genre: str | None = None
    """Only the examples of this genre are taken."""
    first: int | None = None
    """How many are taken from the start."""
    sample: int | None = None
    """How many are drawn."""
