from collections.abc import Iterator
from contextlib import contextmanager


class Refused(Exception):
    """A request that changed nothing. The message names the thing, the cause and the way out."""

    code = "refused"


class Invalid(Refused):
    """The input makes no sense, whatever the state of the board."""

    code = "invalid"


class NotFound(Refused):
    code = "not-found"


class Conflict(Refused):
    """The input is fine, but the board does not allow it now."""

    code = "conflict"


class Stale(Conflict):
    """Somebody else saved the same thing first."""

    code = "stale"


class LeaseLost(Conflict):
    code = "lease-lost"


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Put a file's or row's name before any refusal raised inside."""
    try:
        yield
    except Refused as error:
        if not where:
            raise
        raise type(error)(f"{where}: {error}") from error
