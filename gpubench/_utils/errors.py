"""The error that users can act on."""


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the remedy; the command exits with status 2."""


class MissingColumnError(InputError):
    """A table lacks a column that a setting names."""
