"""The errors that a user can mend."""


class InputError(ValueError):
    """Bad usage or input. The message names the file or option, the cause and the remedy, in a line or two."""
