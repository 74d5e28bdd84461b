from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property


class Refused(Exception):
    """A request that changed nothing. The message names the thing, the cause and the way out."""

    code = "refused"

    @cached_property
    def messages(self) -> list[str]:
        """One for each fault."""
        return [str(self)]


class Invalid(Refused):
    """The input makes no sense, whatever the state of the board."""

    code = "invalid"


class ManyInvalid(Invalid):
    """Several faults in one input. The text has one on each line, and the first hundred."""

    MAX_SHOWN = 100

    def __init__(self, messages: Sequence[str]) -> None:
        self.messages = list(messages)
        lines = [f"{len(messages):,} errors:", *messages[: self.MAX_SHOWN]]
        if len(messages) > self.MAX_SHOWN:
            lines.append(f"and {len(messages) - self.MAX_SHOWN:,} more")
        super().__init__("\n".join(lines))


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


class Unapproved(Conflict):
    code = "unapproved"


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Put a file's or row's name before any refusal raised inside."""
    try:
        yield
    except Refused as error:
        if not where:
            raise
        if isinstance(error, ManyInvalid):
            raise ManyInvalid([f"{where}: {text}" for text in error.messages]) from error
        raise type(error)(f"{where}: {error}") from error


class Problems:
    """Collects refusals, so that all the faults of an input are told at once."""

    def __init__(self) -> None:
        self._found: list[Refused] = []

    def add(self, error: Refused, where: str = "") -> None:
        prefix = f"{where}: " if where else ""
        if isinstance(error, ManyInvalid):
            self._found += [Invalid(prefix + message) for message in error.messages]
        else:
            self._found.append(type(error)(f"{prefix}{error}"))

    @contextmanager
    def noting(self, where: str = "") -> Iterator[None]:
        """Note a refusal raised inside, under a file's or row's name, and go on after the block."""
        try:
            yield
        except Refused as error:
            self.add(error, where)

    def messages(self) -> list[str]:
        return list(dict.fromkeys(map(str, self._found)))

    def refuse_if_any(self) -> None:
        messages = self.messages()
        if len(messages) == 1:
            raise self._found[0]
        if messages:
            raise ManyInvalid(messages)
