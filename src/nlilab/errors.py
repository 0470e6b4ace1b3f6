"""The error that a user can put right."""


class InputError(Exception):
    """A file, a setting or a model can't be used. The message names it and says why."""
