from collections.abc import Callable, Collection, Hashable, Mapping
from concurrent.futures import Future
from itertools import filterfalse
from threading import Lock
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(Generic[K, V]):
    """Reads each key at most once, however many threads ask for it.

    The lock guards the two dictionaries and is never held during a read, so reads of different
    keys do not wait for each other. A read that raises is forgotten: those who were waiting for
    it get its error, and the next caller reads again.
    """

    def __init__(self) -> None:
        self.hits = 0  # keys answered without a read of the caller's own
        self._known: dict[K, V] = {}
        self._in_flight: dict[K, Future[None]] = {}
        self._lock = Lock()

    def get(self, key: K, read: Callable[[], V]) -> V:
        with self._lock:
            if key in self._known:
                self.hits += 1
                return self._known[key]
        return self.get_many([key], lambda _: {key: read()})[key]

    def get_many(self, keys: Collection[K], read: Callable[[list[K]], Mapping[K, V]]) -> dict[K, V]:
        """Call `read` once, with the keys that nobody has read and nobody is reading."""
        with self._lock:
            unknown = list(filterfalse(self._known.__contains__, dict.fromkeys(keys)))
            theirs = {self._in_flight[key] for key in self._in_flight.keys() & unknown}
            mine = [key for key in unknown if key not in self._in_flight] if theirs else unknown
            self.hits += len(keys) - len(mine)
            if mine:
                flight: Future[None] = Future()
                self._in_flight.update(dict.fromkeys(mine, flight))
        if mine:
            self._read(mine, read, flight)
        for other in theirs:
            other.result()
        return {key: self._known[key] for key in keys}

    def known(self) -> list[K]:
        with self._lock:
            return [*self._known, *self._in_flight]

    def _read(
        self, keys: list[K], read: Callable[[list[K]], Mapping[K, V]], flight: Future[None]
    ) -> None:
        try:
            values = read(keys)
        except BaseException as error:
            self._land(keys, {})
            flight.set_exception(error)
            raise
        self._land(keys, values)
        flight.set_result(None)

    def _land(self, keys: list[K], values: Mapping[K, V]) -> None:
        with self._lock:
            self._known.update(values)
            for key in keys:
                del self._in_flight[key]
