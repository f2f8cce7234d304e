"""The error for a mistake that its text explains."""


class UserError(Exception):
    """An ordinary mistake. The command line prints its text without a traceback, and exits with status 2."""
