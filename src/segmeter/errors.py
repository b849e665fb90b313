"""The one error that bad input raises."""


class InputError(ValueError):
    """The input cannot be used. The message says what was found and what to do."""
