"""A user's Python function: any callable object, or FILE.py:FUNCTION."""

import re
from importlib.util import decode_source
from pathlib import Path
from symtable import symtable
from typing import TYPE_CHECKING

from nlilab.errors import InputError
from nlilab.files import sha256
from nlilab.models.backend import BulkBackend, Options, Query
from nlilab.models.held_models import held_model, is_bare_model
from nlilab.records import ScoringRecord
from nlilab.scripts import exit_as_an_error, forget_modules, load_script, unload_script, with_helpers
from nlilab.wording import suggest

if TYPE_CHECKING:
    from nlilab.models.answers.tables import Predictions

_SOURCE = re.compile(r"(?P<file>.*\.py)(:(?P<function>\w+))?", re.DOTALL)
_MAKES_NAMES = re.compile(r"import\s*\*|\b(globals|locals|vars|exec|setattr|__getattr__)\(")


def _check_defined(script: Path, function: str) -> None:
    """It doesn't run the script, which may load a model. So a name that the script could make in other ways passes."""
    try:
        text = decode_source(script.read_bytes())
        symbols = symtable(text, str(script), "exec").get_symbols()
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{script} can't be loaded: {error}") from None
    names = [symbol.get_name() for symbol in symbols if symbol.is_local() or symbol.is_declared_global()]
    if function not in names and not _MAKES_NAMES.search(text):
        hint = f"; {suggest(function, names)}" if names else ""
        raise InputError(f"{script} has no function {function}{hint}")


class FunctionBackend(BulkBackend):
    kind = "function"
    description = "a function"
    option_names = ("labels",)

    @classmethod
    def claims(cls, source: str, options: Options) -> bool:
        return bool(_SOURCE.fullmatch(source))

    @classmethod
    def claims_object(cls, given: object) -> str | None:
        if not callable(given) or is_bare_model(given) or held_model(given):
            return None
        return getattr(given, "__name__", type(given).__name__).strip("<>")

    @property
    def _file(self) -> str:
        return self.source.rpartition(":")[0]

    @property
    def _script(self) -> Path:
        return Path(self._file).expanduser()

    @property
    def _function_name(self) -> str:
        return self.source.rpartition(":")[2]

    def check(self) -> None:
        self.identity()  # which checks the labels
        if self.held is not None:
            return
        if self.source.endswith(".py"):
            raise InputError(f"say which function of {self.source} to call, as in {self.source}:predict")
        if not self._script.is_file():
            raise InputError(f"there is no file {self._script} in {Path.cwd()}")
        _check_defined(self._script, self._function_name)

    def files(self) -> list[Path]:
        return with_helpers(self._script) if self.held is None else []

    def identity(self) -> Options:
        return {"source": self.source, "reading": self.reading}

    def load(self) -> None:
        if self.held is not None:
            self._function = self.held
            self._version = self.source
            return
        # Python would go on using helpers that it has imported before, though they have been edited since.
        forget_modules(self.files())
        self._version = f"{self.source} (sha256 {sha256(self._script)})"
        self._function = getattr(load_script(self._file), self._function_name, None)
        if not callable(self._function):
            raise InputError(f"{self._file} has no function {self._function_name}")

    def unload(self) -> None:
        del self._function
        if self.held is None:
            unload_script(self._script)

    def predict_set(self, query: Query) -> "Predictions":
        from nlilab.models.answers.calling import answers_of

        with exit_as_an_error(self.name):
            answers = answers_of(self.name, self._function, query.pairs)
        return self._as_predictions(answers, query, ScoringRecord(kind=self.kind, function=self._version))


BACKEND = FunctionBackend
