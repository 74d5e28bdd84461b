from collections.abc import Callable, Collection, Hashable, Mapping
from concurrent.futures import Future
from itertools import chain, filterfalse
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
        self._in_flight: dict[Future[None], dict[K, None]] = {}  # each read, with its keys
        self._lock = Lock()

    def get(self, key: K, read: Callable[[], V]) -> V:
        with self._lock:
            if key in self._known:
                self.hits += 1
                return self._known[key]
        return self.get_many([key], lambda _: {key: read()})[key]

    def get_many(
        self, keys: Collection[K], read: Callable[[Collection[K]], dict[K, V]]
    ) -> dict[K, V]:
        """Call `read` once, with the keys that nobody has read and nobody is reading."""
        with self._lock:
            mine = dict.fromkeys(filterfalse(self._known.__contains__, keys))
            theirs = set()
            for other, its_keys in self._in_flight.items():
                for key in mine.keys() & its_keys:
                    del mine[key]
                    theirs.add(other)
            self.hits += len(keys) - len(mine)
            if mine:
                flight: Future[None] = Future()
                self._in_flight[flight] = mine
        if mine:
            values = self._read(mine, read, flight)
            if len(mine) == len(keys):
                return values
        for other in theirs:
            other.result()
        return {key: self._known[key] for key in keys}

    def known(self) -> list[K]:
        with self._lock:
            return list(chain(self._known, *self._in_flight.values()))

    def _read(
        self, keys: Collection[K], read: Callable[[Collection[K]], dict[K, V]], flight: Future[None]
    ) -> dict[K, V]:
        try:
            values = read(keys)
        except BaseException as error:
            self._land(flight, {})
            flight.set_exception(error)
            raise
        self._land(flight, values)
        flight.set_result(None)
        return values

    def _land(self, flight: Future[None], values: Mapping[K, V]) -> None:
        with self._lock:
            self._known.update(values)
            del self._in_flight[flight]
