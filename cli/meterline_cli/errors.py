"""The error that a command reports as a message, without a traceback."""


class CommandError(Exception):
    """The message names the cause and, where there is one, the remedy."""
