"""Import a user's Python file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from nlilab.errors import InputError


@contextmanager
def exit_as_an_error(name: str) -> Iterator[None]:
    """Around a user's code, whose sys.exit() would end the whole run, perhaps with the status of a success."""
    try:
        yield
    except SystemExit as request:
        raise InputError(f"{name} called sys.exit({'' if request.code is None else repr(request.code)})") from request


def load_script(name: str) -> ModuleType:
    spec = spec_from_file_location("own_script", Path(name).expanduser())
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    # It may import files beside it, as a script can. Their bytecode would miss an edit within the same second.
    sys.path.insert(0, str(Path(name).expanduser().absolute().parent))
    sys.dont_write_bytecode = True
    try:
        with exit_as_an_error(name):
            spec.loader.exec_module(module)
    except (FileNotFoundError, ImportError, SyntaxError) as error:
        raise InputError(f"{name} can't be loaded: {error}") from error
    return module
