"""The one error type for mistakes that the user can mend."""


class UserError(ValueError):
    """Bad input or settings. The command line prints the message, with no traceback."""
