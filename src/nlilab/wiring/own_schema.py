"""The config keys that describe a user's own data and pair sets."""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from nlilab.corpora.own.columns import USUAL
from nlilab.corpora.own.description import ENDINGS, Reading
from nlilab.wiring.values import ByText, Folder, Name, Real, Section, Seed

PUBLISHED = "published"
PHENOMENA = tuple(sorted(path.stem for path in Path(__file__).parents[1].glob("pairs/phenomena/[a-z]*.py")))
Label = Literal["entailment", "neutral", "contradiction", "not_entailment"]


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("unknown encoding; some are utf-8, cp1252 and utf-16") from None
    return name


Encoding = Annotated[str, AfterValidator(_text_encoding)]


def codec(encoding: str) -> str:
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


class OwnTable(Section):
    columns: dict[Literal[tuple(USUAL)], Annotated[str, Field(min_length=1)]] = {}  # type: ignore[valid-type]
    labels: ByText[Label | None] = {}
    sheet: str | None = None
    encoding: Encoding = "utf-8"
    quoted: bool | None = None

    def reading(self, key: str, *required: str) -> Reading:
        return Reading(key, required, self.columns, self.labels, self.sheet, codec(self.encoding), self.quoted)


class OwnDataset(OwnTable):
    train: Folder
    validation: Folder | None = None
    validation_share: Annotated[Real, Field(gt=0, lt=1)] = 0.1
    seed: Seed = 1


class PairSet(OwnTable):
    name: Name
    phenomenon: Folder | None = None
    dataset: Folder | None = None
    file: Folder | None = None
    parser: Literal["auto", "spacy", "none"] = "none"

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            kind = "name" if entry == PUBLISHED else "file" if Path(entry).suffix.lower() in ENDINGS else "phenomenon"
            entry = {kind: entry}
        if not isinstance(entry, Mapping):
            return entry
        parts = [entry["file"]] if entry.get("file") else [entry.get("phenomenon"), entry.get("dataset")]
        name = "_".join(re.sub(r"[^\w.-]+", "_", _stem(str(part))) for part in parts if part).strip(".-")[:80]
        parser = "auto" if entry.get("phenomenon") == "negation" and not entry.get("file") else "none"
        return {"name": name or "pairs", "parser": parser, **entry}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file and self.dataset:
            raise ValueError("give a file of pairs, or a dataset to apply the phenomenon to, but not both")
        if self.name == PUBLISHED:
            if self.file or self.phenomenon or self.dataset:
                raise ValueError(f"{PUBLISHED} is the authors' pair set; give this one another name")
        elif not (self.file or self.phenomenon):
            raise ValueError("give a phenomenon, or a file of pairs")
        elif self.name in PHENOMENA and (self.file or self.dataset or self.phenomenon != self.name):
            raise ValueError(f"{self.name} is one of nlilab's pair sets; give this one another name")
        if self.name.endswith((".all", ".skipped")):
            raise ValueError("a pair set's name can't end in .all or .skipped, as its files do")
        return self


def _stem(source: str) -> str:
    path = Path(source)
    return path.stem if path.suffix.lower() in (*ENDINGS, ".py") else path.name
