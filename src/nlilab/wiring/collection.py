"""The config's `collection` section, and where its corpus is."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from nlilab.corpora.protocols import PROTOCOLS
from nlilab.errors import InputError
from nlilab.wiring.own_schema import Encoding
from nlilab.wiring.values import Count, Filled, Folder, Section, Seed, Whole

CORPUS_ENDINGS = (".txt", ".jsonl", ".json", ".parquet")


class Collection(Section):
    corpus: Folder | None = None
    column: str = "text"
    encoding: Encoding = "utf-8"
    max_documents: Count | None = None
    protocols: Filled[Literal[tuple(PROTOCOLS)]] = list(PROTOCOLS)  # type: ignore[valid-type]  # noqa: RUF012
    pilot: Annotated[Whole, Field(ge=0)] = 100
    prompts: Annotated[Whole, Field(ge=0)] = 1000
    seed: Seed = 1
    min_words: Count = 6
    max_words: Count = 60
    max_paragraph_words: Count = 200
    pipeline: Folder = "en_core_web_sm"
    embedder: Folder = "sentence-transformers/all-MiniLM-L6-v2"
    neighbours: Count = 10_000

    @property
    def needs_matches(self) -> bool:
        return any(PROTOCOLS[name].needs_a_match for name in self.protocols)


def corpus_files(corpus: str) -> dict[str, Path]:
    """By the name that prompts give as their source. Empty if nothing is at that path."""
    path, endings = Path(corpus).expanduser(), ", ".join(CORPUS_ENDINGS)
    if not path.is_dir():
        if path.exists() and path.suffix.lower() not in CORPUS_ENDINGS:
            raise InputError(f"collection.corpus: {corpus} is not a folder, or a file that ends in one of {endings}")
        return {path.name: path} if path.exists() else {}
    files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
    visible = [name for name in sorted(files) if "/." not in f"/{name}" and name.lower().endswith(CORPUS_ENDINGS)]
    if not visible:
        raise InputError(f"collection.corpus: {corpus} holds no file that ends in one of {endings}")
    if braced := [name for name in visible if set(name) & set("{}")]:
        raise InputError(f"collection.corpus: rename {braced[0]}, since Snakemake reads braces in a path as wildcards")
    return {name: files[name] for name in visible}
