"""Errors whose message is written for the user."""


class GraylineError(Exception):
    """The work could not be done; the command prints the message and exits 1."""


class InputError(GraylineError):
    """A file, setting or argument is unusable; the command prints the message and exits 2."""


class AwayError(GraylineError):
    """Kafka or PostgreSQL does not answer, so waiting may help."""
