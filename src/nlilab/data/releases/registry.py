"""The registry of release files: where each comes from, its checksum, and how many rows it should have."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nlilab.data.releases.descriptions import Download, HubCopy, Release

SYNTHETIC_MARKER = "SYNTHETIC"
"""A file of this name marks a folder of generated releases, even when it is used as a data_dir."""
MNLI_TRAIN = "multinli_1.0/multinli_1.0_train.jsonl"
MNLI_MATCHED = "multinli_1.0/multinli_1.0_dev_matched.jsonl"
MNLI_MISMATCHED = "multinli_1.0/multinli_1.0_dev_mismatched.jsonl"
SNLI_TRAIN = "snli_1.0/snli_1.0_train.jsonl"
DIAGNOSTIC = "glue/diagnostic-full.tsv"
PUBLISHED_PAIRS = "negation/neg_dev_matched.tsv"

_MNLI = Download(
    "multinli_1.0.zip",
    "https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip",
    "049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822",
)
_SNLI = Download(
    "snli_1.0.zip",
    "https://nlp.stanford.edu/projects/snli/snli_1.0.zip",
    "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
)
_ANLI = Download(
    "anli_v1.0.zip",
    "https://dl.fbaipublicfiles.com/anli/anli_v1.0.zip",
    "e5c058f2bb4e6190b0651badca2c590e45db95248f8b28cde674615ee40820bf",
)
_DIAGNOSTIC = Download(
    "diagnostic-full.tsv",
    "https://www.dropbox.com/s/ju7d95ifb072q9f/diagnostic-full.tsv?dl=1",
    "f3e30cb6e5b8f229c0883f3da66d7378c6f037a5c89be9ca7d33929ab3333115",
    second_url="https://raw.githubusercontent.com/nyu-mll/jiant/"
    "789e1c0aafa03bf12342be176228e25152bc6a50/data/RTE/diagnostics/diagnostic-full.tsv",
)
_PAIRS = Download(
    "neg_dev_matched.tsv",
    "https://raw.githubusercontent.com/alexisjihyeross/cs287_causality_project/"
    "161048f4c6c609042224ae7364170f436b0b0919/neg_dev_matched.tsv",
    "4b27fb9448ea00d7ad364c490a5f15e3a565f8eb4c5d9084faddaab02a936f24",
)
_PROTOCOLS_URL = (
    "https://raw.githubusercontent.com/google-research-datasets/Textual-Entailment-New-Protocols/"
    "24a5a1d69b24b6fc6f575f7145d3871f1611df2c/data/"
)


def _protocol(
    name: str, rows: int, sha256: str | None, *, contents: str | None = None, git_blob: str | None = None
) -> Release:
    download = Download(name.replace("/", "_"), _PROTOCOLS_URL + name, sha256, git_blob)
    return Release(f"new-protocols/{name}", rows, download, contents=contents)


_PROTOCOLS = [
    _protocol(
        "base/train.tsv",
        8500,
        "9f2aad455bf149af06e82402f82fb8d71b1347bf882d8a19e5f1adf646a66329",
        contents="fee6913881dc53ad",
    ),
    _protocol(
        "base/val.tsv",
        1268,
        "867a6015ac4c163f78f39a11e51b7615b501c8ecbc12fe264cf800988dde5281",
        contents="2faebb2d57543cbb",
    ),
    _protocol("paragraph/train.tsv", 8500, None, git_blob="f8fa636244611b64e79ce69cb14e0141aa1d0b48"),
    _protocol(
        "paragraph/val.tsv",
        923,
        "87a782c46ab2c655e99ed519e45811cc256d62c1a186324d4ae648189480c2f7",
        contents="0750b30b15b7e4b0",
    ),
    _protocol(
        "edit_premise/train.tsv",
        8500,
        "1096cde48d31caab1a7f0dc8af70fef0a080e1bd18c3f4f76ac9f0ff7768ec89",
        contents="8ebb3d19f6f775d1",
    ),
    _protocol(
        "edit_premise/val.tsv",
        1541,
        "c5bb22b884ba24213f0a4741d549c72a2453f319856f2d23587828a677c7d6f2",
        contents="e95501dcaab20e34",
    ),
    _protocol(
        "edit_other/train.tsv",
        8500,
        "f770998794b8dea57de0b80d58b8ad2ff73160c07405f591eea27200f1792354",
        contents="1b97af412c918978",
    ),
    _protocol(
        "edit_other/val.tsv",
        1835,
        "ffe5079c2b055e30fc3606aca0610a983edc58b477ec711509d3e0f90d4b67a3",
        contents="05d26a0c7cf85cc1",
    ),
    _protocol(
        "contrast/train.tsv",
        8500,
        "aaacfd5b93fa43c3fd22e492a67d5ae38a785bb686c582ff9037b4ebfe93ad43",
        contents="ad09483b6b448c35",
    ),
    _protocol(
        "contrast/val.tsv",
        334,
        "5796542bd00cc3994595ea405b7629486b8d683ff95ff67a5c9febeb99328525",
        contents="f0e3aea913ec09e2",
    ),
]


class _Archive(NamedTuple):
    training_rows: int
    validation_rows: int
    sha256: str


SUPERGLUE = {
    "BoolQ": _Archive(9427, 3270, "853fbe7922f70c59629f06a39e8d9ca440c3d740e760fd3b87a5ddf3dcba2436"),
    "CB": _Archive(250, 56, "8d641383298d54554066ba1c93f56ae7410af75df621b90c63028806bbbbb535"),
    "COPA": _Archive(400, 100, "405906cddac74bc1e1ce8220f1107d1025b66a25ef10149d91b10bb30651125f"),
    "MultiRC": _Archive(5131, 953, "b3cd440856e72eb166b2edcd37b798455f1ebd51f2c3de64c0c2a4e1971d2737"),
    "ReCoRD": _Archive(100_730, 10_000, "30c7b651ab21b8bf8fab986495cd1084333010e040548f861b839eec0044ac18"),
    "RTE": _Archive(2490, 277, "6310aab3f000424c9d0318a1ff20692e07c7f4aa15e8f17a5972ea0a35c398b9"),
    "WiC": _Archive(5428, 638, "ee7e67f4ae9eafbf533780faa198e62167f3cda54256cdf261877be3c0e90900"),
    "WSC": _Archive(554, 104, "2ed6dfa94556b4a128ff0441efe365b2e883124e7e6aa00fb8d3a6cb1fd520a9"),
}
"""By the name of each task's folder."""


def _superglue(task: str, archive: _Archive) -> Iterator[Release]:
    url = f"https://dl.fbaipublicfiles.com/glue/superglue/data/v2/{task}.zip"
    download = Download(f"{task}.zip", url, archive.sha256)
    for stem, split, rows in [
        ("train", "train", archive.training_rows),
        ("val", "validation", archive.validation_rows),
    ]:
        member = f"{task}/{stem}.jsonl"
        yield Release(f"superglue/{member}", rows, download, member, HubCopy("aps/super_glue", task.lower(), split))


def _mnli(path: str, rows: int, split: str) -> Release:
    return Release(path, rows, _MNLI, path, HubCopy("nyu-mll/multi_nli", None, split))


def _anli(split: str, rows_by_round: Sequence[int]) -> Iterator[Release]:
    for number, rows in enumerate(rows_by_round, 1):
        path = f"anli_v1.0/R{number}/{split}.jsonl"
        yield Release(path, rows, _ANLI, path, HubCopy("facebook/anli", None, f"{split}_r{number}"))


def _releases() -> Iterator[Release]:
    yield Release(DIAGNOSTIC, 1104, _DIAGNOSTIC, contents="5a66ee85213ef2e2")
    yield Release(PUBLISHED_PAIRS, 6341, _PAIRS, contents="5141a410dc736802")
    yield _mnli(MNLI_TRAIN, 392_702, "train")
    yield _mnli(MNLI_MATCHED, 9815, "validation_matched")
    yield _mnli(MNLI_MISMATCHED, 9832, "validation_mismatched")
    yield Release(SNLI_TRAIN, 549_367, _SNLI, SNLI_TRAIN, HubCopy("stanfordnlp/snli", None, "train"))
    yield from _anli("train", (16_946, 45_460, 100_459))
    yield from _anli("dev", (1000, 1000, 1200))
    yield from _PROTOCOLS
    for task, archive in SUPERGLUE.items():
        yield from _superglue(task, archive)


SNLI_VALIDATION = Release(
    "snli_1.0/snli_1.0_dev.jsonl",
    9842,
    _SNLI,
    "snli_1.0/snli_1.0_dev.jsonl",
    HubCopy("stanfordnlp/snli", None, "validation"),
)
"""Only the test set reads it."""
RELEASES = {release.path: release for release in _releases()}
"""Those of the two studies. A test set's other files are in its declaration."""
