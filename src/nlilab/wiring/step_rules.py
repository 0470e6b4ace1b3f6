"""The parts of a rule that follow from the declaration of its step."""

from pathlib import Path
from typing import Any

from nlilab.pipeline.declarations import Artifact, Step


class StepRules:
    def __init__(self, results: Path) -> None:
        self._results = results

    def files(self, artifact: Artifact[Any]) -> list[Path]:
        return [self._results / file for file in artifact.files]

    def inputs(self, step: Step, **given: Any) -> dict[str, Any]:
        """`given` are those whose files depend on the config."""
        return {name: self.files(artifact) for name, artifact in step.inputs.items()} | given

    def outputs(self, step: Step) -> list[Path]:
        return [file for artifact in step.outputs for file in self.files(artifact)]

    def log(self, step: Step) -> Path:
        return self._results / f"logs/{step.job}.log"

    def timings(self, step: Step) -> Path:
        return self._results / f"timings/{step.job}.tsv"

    def params(self, step: Step, options: object, **given: Any) -> dict[str, Any]:
        return {"step": step.name, **step.settings_in(options, **given)}
