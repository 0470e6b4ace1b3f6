"""The registry of test sets: their files, who made them and on what terms, and how their authors scored them."""

from collections.abc import Callable
from dataclasses import dataclass

from nlilab.data.releases import registry
from nlilab.data.releases.descriptions import Download, Release

_FOLDERS = {
    "hans": "tommccoy1/hans/7299f6f657089ce06a0f98e7e81f8d0f5b7741ce",
    "monli": "atticusg/MoNLI/5bf388ad669a28500c1d46dba3b7d665d62b0536",
    "scone": "selenashe/ScoNe/b02532a2f4185c6118a57a148455e0750592d8c8/scone_nli",
    "nan-nli": "joey234/nan-nli/1f84029a53940b675b62ab2b60980d4cae26eb78/data",
    "hossain": "mosharafhossain/negation-and-nli/e7848fb621c32ec43511a5bfc406fc9208baf4f8/"
    "data/new_benchmarks/clean_data",
    "med": "verypluming/MED/860ba36ce95ecba9f1ebe348d3d8cf1b3cba435a",
    "cad": "acmi-lab/counterfactually-augmented-data/6f232a1d2a11462a30ce08fb4825b734ab30828e/NLI",
    "xnli-negation": "mahartmann/negationminpairs/1defc22b5d26be434c1ba265a0ef149abe4febad/data/minimal_pairs",
}
"""Where on GitHub the files of each folder of `challenge` are."""
_FILES = {
    "monli/pmonli.jsonl": (
        1476,
        "c5704609f31beefd",
        "a5b5d8e1c683c874ed3d68c0fffb74ba37010db4f2bcf0983f0d1a60e2faf72f",
    ),
    "monli/nmonli_test.jsonl": (
        200,
        "3f550da51e114352",
        "f7bdb98d2e16b19aaa436b4d2165afab2420a776ed6f19f6ed12f14448be8ff3",
    ),
    "scone/test/no_negation.csv": (
        200,
        "13a487540998fa8a",
        "4027aa515f9225da7a3d598a3dff5b82d224850eaf0c28eea30e40eb3759963d",
    ),
    "scone/test/one_not_scoped.csv": (
        200,
        "fecaac99a26735a2",
        "7177ff1e8c86eed3c7d2e1b622add7d16e318a303f2e99393918f9bfd7336e43",
    ),
    "scone/test/one_scoped.csv": (
        200,
        "3f550da51e114352",
        "58d18c16f62c693c450e817aa5d291e83f92527e1aab823c466132a4f7ac22f6",
    ),
    "scone/test/one_scoped_one_not_scoped.csv": (
        200,
        "34157dd94e88398f",
        "b76269f6bc1b6d4a5928647bb13a571b5f24a4b3adaccebadee4363f9cea0105",
    ),
    "scone/test/two_not_scoped.csv": (
        200,
        "204dae07f6c38a36",
        "46d347ced6e3a7428a13b70f24380ef7a57846327d862bc238955c8bc4d07ef2",
    ),
    "scone/test/two_scoped.csv": (
        200,
        "098f2891a0805fbc",
        "797f8ce23b3d7366352a399b855b8668c8e69154055bbd0547b3f1c82d7ef0ef",
    ),
    "nan-nli/nan.csv": (258, "8e67553be5916fd9", "533cd0a169662834a5bcbb6c064472e52b549424f43164cd7eabc087bfd6e89c"),
    "hossain/RTE.txt": (1500, "39679f817a9a7ea5", "e020a9287242d8e0ba51b29b8364887d3a75fa0c71e99a925f11563f49fdc927"),
    "hossain/SNLI.txt": (1500, "66b4a8c0850282fa", "962685f85f1580fe562b82bbb160b7d789103d62d6ed8c7444186bbe0cba92c5"),
    "hossain/MNLI.txt": (1500, "6dce706b473333e5", "eaf31305308483a00bf6f915baa78cfe63c1fd6b4f27dc3cca3f5fb48ae2b57e"),
    "med/MED.tsv": (5382, "6a489b15b3dd001a", "644d4ffc16fffabb42ab3b7b087074794cefe4c434c7f852b998f209f295d74a"),
    "cad/original/test.tsv": (
        400,
        "5f1315b192495039",
        "07154b31ea7cf1bb0ac33e37bec143b928edbf2c964a73988973e5c0fe039b07",
    ),
    "cad/revised_premise/test.tsv": (
        800,
        "ce5fb313422459d5",
        "808f4689dcfe71da62bc9395260fe45dd6f3771f0d867783dff913cb8d2fe7aa",
    ),
    "cad/revised_hypothesis/test.tsv": (
        800,
        "9b8a489bf64da367",
        "eff28a3c8c4a99150a81b36ad1c4840a9ea91ad0f488e514b1c143d12a4032b5",
    ),
    "xnli-negation/minimal_pairs_All_xnli_en.test.jsonl": (
        1960,
        "a8d43eee6f23d7a2",
        "993894c2cabd02739a173ce30834f541d9e05d75939ef5fe684f08d78d3e5771",
    ),
    "xnli-negation/minimal_pairs_All_xnli_de.test.jsonl": (
        2497,
        "03daa6b2c3fa54c7",
        "f61dd8dbb24c5f76ad07a3e5e1d8f4b5fc01851acabe0093c214f9c58dbd99e6",
    ),
    "xnli-negation/minimal_pairs_All_xnli_zh.test.jsonl": (
        2310,
        "b66fd0a480255403",
        "da5ac9134b18f6d8341f096510efce8287799b92f237727f003ac30027f9ba86",
    ),
}
"""Each file's rows, the digest that `intake` takes of its examples, and its checksum."""
_HANS = "hans/heuristics_evaluation_set.txt"
STAND_INS = {f"challenge/{_HANS}": "challenge/hans/regenerated_3000.txt"}
"""Read from a data_dir that has one and lacks the release. HANS's is newly drawn with its authors' generator."""


def _release(name: str, rows: int, sha256: str | None, git_blob: str | None = None) -> Release:
    folder, _, rest = name.partition("/")
    url = f"https://raw.githubusercontent.com/{_FOLDERS[folder]}/{rest}"
    return Release(f"challenge/{name}", rows, Download(name.replace("/", "_"), url, sha256, git_blob))


CHALLENGES = {
    release.path: release
    for release in (
        _release(_HANS, 30_000, None, "e042af242b19708d9c0256c713e873415c0b58a1"),
        *(_release(name, rows, sha256) for name, (rows, _, sha256) in _FILES.items()),
    )
}
"""The demo corpus has none of these."""
ALL_RELEASES = registry.RELEASES | CHALLENGES
_CONTENTS = registry.CONTENTS | {f"challenge/{name}": digest for name, (_, digest, _) in _FILES.items()}


@dataclass(frozen=True)
class Challenge:
    title: str
    credit: str
    terms: str
    reader: str
    """A function in `challenge_readers`."""
    files: tuple[str, ...]
    by: tuple[str, ...]
    """The columns by which its authors report it."""
    metrics: tuple[str, ...] = ()
    """Theirs, other than accuracy and the share of groups that are wholly right. See `analyses.challenge_metrics`."""

    def read_from(self, is_here: Callable[[str], bool]) -> list[str]:
        """Its files, with a stand-in for any that is not here but has one that is."""
        return [one if is_here(one) or not is_here(STAND_INS.get(one, one)) else STAND_INS[one] for one in self.files]

    @property
    def official(self) -> list[tuple[int, str | None]]:
        """Each file's number of rows, and the digest of its examples."""
        return [(ALL_RELEASES[name].rows, _CONTENTS.get(name)) for name in self.files]


def _under(start: str) -> tuple[str, ...]:
    return tuple(name for name in CHALLENGES if name.startswith(f"challenge/{start}"))


def _mnli(part: str, *files: str) -> Challenge:
    by = ("part",) * (len(files) > 1) + ("genre",)
    return Challenge(f"MNLI {part}".strip(), "Williams et al. 2018", "those of each genre's source", "mnli", files, by)


def _xnli(language: str, suffix: str = "") -> Challenge:
    files, by = _under(f"xnli-negation/minimal_pairs_All_xnli_{language}"), ("version", "change")
    credit, terms = "Hartmann et al. 2021, after Conneau et al. 2018", "none stated; XNLI is CC BY-NC"
    return Challenge(f"XNLI negation{suffix}", credit, terms, "xnli_negation", files, by, ("performance_loss",))


_UNSTATED, _ROUNDS = "none stated", tuple(f"anli_v1.0/R{number}/dev.jsonl" for number in (1, 2, 3))
TEST_SETS = {
    "mnli": _mnli("", registry.MNLI_MATCHED, registry.MNLI_MISMATCHED),
    "mnli_matched": _mnli("matched", registry.MNLI_MATCHED),
    "mnli_mismatched": _mnli("mismatched", registry.MNLI_MISMATCHED),
    "anli": Challenge("ANLI", "Nie et al. 2020", "CC BY-NC", "anli", _ROUNDS, ("round",)),
    "diagnostic": Challenge(
        "GLUE diagnostic",
        "Wang et al. 2019",
        _UNSTATED,
        "diagnostic",
        (registry.DIAGNOSTIC,),
        ("kind", "phenomenon"),
        ("matthews",),
    ),
    "hans": Challenge("HANS", "McCoy et al. 2019", "MIT", "hans", _under("hans"), ("case", "subcase")),
    "monli": Challenge("MoNLI", "Geiger et al. 2020", _UNSTATED, "monli", _under("monli"), ("part",)),
    "scone": Challenge("ScoNe", "She et al. 2023", "CC0", "scone", _under("scone"), ("condition",)),
    "nan_nli": Challenge(
        "NaN-NLI",
        "Truong et al. 2022",
        _UNSTATED,
        "nan_nli",
        _under("nan-nli"),
        ("construction", "operation", "quantification"),
        ("weighted_f1", "two_class_accuracy"),
    ),
    "hossain": Challenge("Hossain", "Hossain et al. 2020", "MIT", "hossain", _under("hossain"), ("source", "case")),
    "med": Challenge(
        "MED", "Yanaka et al. 2019", "CC BY-SA", "med", _under("med"), ("monotonicity", "phenomenon", "source")
    ),
    "cad": Challenge("CAD", "Kaushik et al. 2020", "Apache-2.0", "cad", _under("cad"), ("version",)),
    "xnli_negation": _xnli("en"),
    "xnli_negation_de": _xnli("de", ", German"),
    "xnli_negation_zh": _xnli("zh", ", Chinese"),
}

# Only tables read these two. As fields of a Challenge, an edit to them would have every model scored again.
MEANINGS = {
    ("monli", "part", "nmonli_test"): "negated examples",
    ("monli", "part", "pmonli"): "examples without negation",
    ("scone", "condition", "one_scoped"): "examples in which a negation reverses the inference (one_scoped)",
    ("scone", "condition", "one_scoped_one_not_scoped"): (
        "examples in which one of two negations reverses the inference (one_scoped_one_not_scoped)"
    ),
}
"""For findings: what the examples of a category are, where its authors' name for it doesn't say."""
NEUTRAL_ONLY = ("scone",)
"""Two-class sets whose authors accept only neutral for what is not entailed, and count contradiction as wrong."""
