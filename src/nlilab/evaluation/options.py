"""The options of an evaluation, in a config and in the API."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from nlilab.data.tables.columns import USUAL
from nlilab.options.fields import ByText, Count, Distinct, Folder, Section, Whole
from nlilab.options.prompt_options import PromptOptions
from nlilab.options.table_options import Encoding, OwnTable

DisplayName = Annotated[str, Field(pattern=r"^\S[^\t\r\n]*$")]


class EvaluatedModel(Section):
    model: Folder
    name: DisplayName | None = None
    revision: str | None = None
    labels: Distinct[str] | ByText[str] | None = None
    max_length: Annotated[Whole, Field(ge=8)] | None = None
    prompt: PromptOptions | None = None
    columns: dict[Literal["id", "premise", "hypothesis", "label", "predicted"], str] = {}
    sheet: str | None = None
    encoding: Encoding = "utf-8"
    quoted: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, entry: Any) -> Any:
        return {"model": entry} if isinstance(entry, str) else entry


class EvaluatedSet(OwnTable):
    file: Folder
    """Or the name of a registered set."""
    name: DisplayName | None = None
    columns: dict[Literal[(*USUAL, "group")], Annotated[str, Field(min_length=1)]] = {}  # type: ignore[valid-type]
    classes: Annotated[Whole, Field(ge=2, le=3)] | None = None
    """2 declares that the set only tells entailment from all else, and 3 that its labels mean what they say."""

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, entry: Any) -> Any:
        return {"file": entry} if isinstance(entry, str) else entry


class Evaluation(Section):
    models: list[EvaluatedModel] = []
    trained: Distinct[str] = []
    sets: list[EvaluatedSet] = []
    by: Distinct[str] = []
    pairs: EvaluatedSet | None = None
    max_examples: Count | None = None
    precision: Literal["fp32", "bf16"] = "fp32"
