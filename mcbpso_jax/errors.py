"""The one error that means "change your input"."""


class DataWarning(UserWarning):
    """What the command line prints as a warning about a table, a study or a form."""


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause and, where it can, the cure."""
