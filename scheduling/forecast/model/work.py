"""A future task's work, as a copy of a past task's.

The whole task is copied, so a long build keeps its long review. Each task draws one number, which
picks from lists that are sorted by length: a task that is long in one workflow is long in another.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from random import Random

from scheduling.forecast.model.past import AttemptEnd, OutsideWait, PastAttempt, PastTask

ENOUGH = 10  # finished tasks, to learn from
_NO_WORK = PastAttempt(0, 0, AttemptEnd.FINISHED)


class Examples:
    """The finished tasks that one project can learn from: its own, and the rest of the site's."""

    def __init__(self, project_id: int, finished: Sequence[PastTask]) -> None:
        ordered = sorted(finished, key=lambda task: (task.seconds, task.id))
        self._ours = [task for task in ordered if task.project_id == project_id]
        self._all = ordered
        self._found: dict[tuple[str, str], list[PastTask]] = {}

    def __len__(self) -> int:
        """The rest of the site's count only if the project has too few."""
        return len(self._having(("any", ""), lambda task: True))

    def of_workflow(self, key: str) -> list[PastTask]:
        """Too few of them will not do. Each step is then taken from wherever it was done."""
        alike = self._having(("workflow", key), lambda task: task.workflow == key)
        if len(alike) >= ENOUGH:
            return alike
        return self._having(("any", ""), lambda task: True)

    def with_step(self, key: str) -> list[PastTask]:
        return self._having(("step", key), lambda task: key in task.attempts)

    def with_wait(self, wait: OutsideWait) -> list[PastTask]:
        return self._having(("wait", wait), lambda task: wait in task.waits)

    def _having(self, name: tuple[str, str], fits: Callable[[PastTask], bool]) -> list[PastTask]:
        if name not in self._found:
            found = list(filter(fits, self._ours))
            self._found[name] = found if len(found) >= ENOUGH else list(filter(fits, self._all))
        return self._found[name]


class Sample:
    """One future's resampling of the examples. Little history then gives a wide answer."""

    def __init__(self, examples: Examples, seed: str) -> None:
        self.examples = examples
        self._seed = seed
        self._positions = cache(self._resample)

    def pick(self, among: Sequence[PastTask], draw: float) -> PastTask:
        return among[self._positions(len(among))[int(draw * len(among))]]

    def _resample(self, count: int) -> list[int]:
        return sorted(Random(self._seed).choices(range(count), k=count))


class Script:
    """What happens to one task in one future."""

    def __init__(self, sample: Sample, workflow: str, draw: float) -> None:
        self._sample, self._draw = sample, draw
        self._alike = sample.examples.of_workflow(workflow)
        self.example = sample.pick(self._alike, draw)
        self._used: Counter[str] = Counter()

    @property
    def by_people(self) -> bool:
        """Whether a person does the work of a working column, and no agent."""
        return not self.example.attempts and OutsideWait.PERSON_AT_WORK in self.example.waits

    def has_lasted(self, seconds: float, length: Callable[[PastTask], float]) -> None:
        """Something is under way, so the task is like one of those in which that took longer."""
        longer = [task for task in self._alike if length(task) > seconds]
        if longer:
            self.example = longer[int(self._draw * len(longer))]

    def attempt(self, keys: Sequence[str], *, by_the_runner: bool) -> PastAttempt:
        shares = [self._next_share(key) for key in keys]
        known = [share for share in shares if share]
        if not known:
            return _NO_WORK if by_the_runner else self._any_attempt()
        scale = len(shares) / len(known)  # a step that nobody has done counts like the others
        seconds, cost = sum(each.seconds for each in known), sum(each.cost for each in known)
        return PastAttempt(scale * seconds, scale * cost, known[0].end)

    def _next_share(self, key: str) -> PastAttempt | None:
        example = self.example
        if key not in example.attempts:
            others = self._sample.examples.with_step(key)
            if not others:
                return None
            example = self._sample.pick(others, self._draw)
        attempts, number = example.attempts[key], self._count(key)
        if number < len(attempts):
            return attempts[number]
        return attempts[-1]._replace(end=AttemptEnd.FINISHED)

    def _any_attempt(self) -> PastAttempt:
        """For a step that was never done anywhere: the example's longest."""
        last = [attempts[-1] for attempts in self.example.attempts.values()]
        return max(last, default=_NO_WORK)._replace(end=AttemptEnd.FINISHED)

    def wait(self, kind: OutsideWait) -> float | None:
        """None if no such wait was ever seen to end."""
        example = self.example
        if kind not in example.waits:
            others = self._sample.examples.with_wait(kind)
            if not others:
                return None
            example = self._sample.pick(others, self._draw)
        waits = example.waits[kind]
        return waits[min(self._count(kind), len(waits) - 1)]

    def verdict(self) -> bool:
        number = self._count("")
        return number >= len(self.example.verdicts) or self.example.verdicts[number]

    def _count(self, what: str) -> int:
        self._used[what] += 1
        return self._used[what] - 1
