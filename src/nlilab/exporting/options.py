"""The options of `export`."""

from typing import Annotated

from pydantic import Field

from nlilab.options.specs import OnCommandLine, PathLike, Spec


class ExportSpec(Spec):
    """Save a model that the workflow has trained as an ordinary folder of transformers, with a model card."""

    run_folder: Annotated[PathLike, OnCommandLine(is_argument=True)] = Field(kw_only=False)
    """The folder that has the training's run.json, such as results/nli/roberta-base/base/seed1."""
    out: PathLike
    """The folder to write into. The model is saved in its subfolder `model`."""
