"""The errors that a user, or the job itself, can put right."""

from nlilab.privacy import without_passwords


class InputError(Exception):
    """A file, a setting or a model can't be used. The message names it and says why."""

    def __init__(self, message: str) -> None:
        # Many messages quote what they were given, which can be an address with a password in it.
        super().__init__(without_passwords(message))


class NothingToShow(InputError):
    """A result's inputs are sound, but hold nothing of what it shows. The run goes on, and gives this as the reason."""


class Crowded(Exception):
    """A job has outgrown its share of a GPU, and must start again with a whole one."""
