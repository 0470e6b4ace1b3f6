"""How a served model is asked, unless its entry says otherwise."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Asking:
    """The options of a served model that say how to ask it. `EvaluatedModel` says what each means."""

    read: str = "auto"
    max_tokens: int = 3000
    concurrency: int = 16
    retries: int = 7
    timeout: float = 300

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "Asking":
        return cls(**{name: options[name] for name in asdict(cls()) if name in options})
