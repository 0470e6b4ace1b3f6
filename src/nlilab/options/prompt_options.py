"""The options that say how to prompt a language model."""

import os
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BeforeValidator, Field

from nlilab.errors import InputError
from nlilab.models import prompts
from nlilab.options.fields import Folder, Section, in_quotes
from nlilab.options.table_options import Label
from nlilab.options.yaml_text import load_yaml


class PromptExample(Section):
    premise: str
    hypothesis: str
    label: Label


class PromptOptions(Section):
    template: Annotated[str, Field(min_length=1)] = prompts.TEMPLATE
    words: dict[Label, Annotated[str, BeforeValidator(in_quotes)]] = prompts.WORDS  # type: ignore[assignment]
    examples: Folder | list[PromptExample] = []
    chat: bool | None = None


def prompt_options(prompt: object) -> object:
    """The options as they are given, or those in the YAML file that is named."""
    if not isinstance(prompt, str | os.PathLike):
        return prompt
    try:
        return load_yaml(Path(prompt).expanduser().read_text(encoding="utf-8-sig"), f"the prompt {prompt}")
    except (OSError, UnicodeError, yaml.YAMLError) as error:
        advice = "A prompt is a dict with a template and words, or a YAML file of one"
        raise InputError(f"the prompt {prompt} can't be read: {error}. {advice}") from None
