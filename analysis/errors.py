"""The one error that the report raises."""


class InputError(ValueError):
    """The input cannot be reported on. The message names the file and the cause."""
