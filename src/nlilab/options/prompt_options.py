"""The options that say how to prompt a language model."""

import os
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BeforeValidator, Field

from nlilab.errors import InputError
from nlilab.models import prompts
from nlilab.options.fields import Converted, Folder, Section, in_quotes
from nlilab.options.specs import OnCommandLine
from nlilab.options.table_options import Label
from nlilab.options.words import map_or_text
from nlilab.options.yaml_text import load_yaml


class PromptExample(Section):
    premise: str
    hypothesis: str
    label: Label


class PromptOptions(Section):
    template: Annotated[str, Field(min_length=1)] = prompts.TEMPLATE
    """The question, with {premise} and {hypothesis} in it."""
    words: dict[Label, Annotated[str, BeforeValidator(in_quotes)]] = prompts.WORDS
    """For each label, the answer that stands for it."""
    examples: Folder | list[PromptExample] = []
    """Labelled examples to show first: a file, or a list of maps with a premise, a hypothesis and a label."""
    chat: bool | None = None
    """Whether to use the model's chat template. By default it is used if there is one."""


def prompt_options(prompt: object) -> object:
    """The options as they are given, or those of the wording or the YAML file that is named."""
    if isinstance(prompt, str) and prompt in prompts.WORDINGS:
        return prompts.WORDINGS[prompt].as_prompt()
    if not isinstance(prompt, str | os.PathLike):
        return prompt
    try:
        return load_yaml(Path(prompt).expanduser().read_text(encoding="utf-8-sig"), f"the prompt {prompt}")
    except (OSError, UnicodeError, yaml.YAMLError) as error:
        names = ", ".join(prompts.WORDINGS)
        advice = f"A prompt is a dict with a template and words, or a YAML file of one, or one of {names}"
        raise InputError(f"the prompt {prompt} can't be read: {error}. {advice}") from None


Prompting = Annotated[
    Converted[PromptOptions | None], BeforeValidator(prompt_options), OnCommandLine(parse=map_or_text)
]
