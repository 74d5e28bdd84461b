"""What a confirmation carries of its preview, and whether that preview still holds.

On a busy site tasks start and arrive while a person reads, so an edit of a workflow, of rules or
of a config could never be confirmed if its preview had to stay the same. It must do no more than
was shown.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from scheduling.edits.effects import Effect, Fate

HARMS = (
    Fate.LOSES_AGENT,
    Fate.REDONE,
    Fate.SKIPS_REVIEW,
    Fate.FINISHES,
    Fate.LOSES_STEPS,
    Fate.PLANNING_ENDS,
)


class Fingerprint(NamedTuple):
    digest: str  # of what has to stay the same
    counts: tuple[int, ...]  # of the tasks affected, and of those with each harm
    under_way: frozenset[int]  # the harmed tasks that stand in a working or review column

    @classmethod
    def of(cls, about: str, effects: Sequence[Effect]) -> "Fingerprint":
        fates = Counter(fate for effect in effects for fate in effect.fates)
        harmed = [effect for effect in effects if any(fate in HARMS for fate in effect.fates)]
        return cls(
            hashlib.sha256(ascii(about).encode()).hexdigest()[:32],
            (len(effects), *(fates[harm] for harm in HARMS)),
            frozenset(effect.task_id for effect in harmed if effect.origin.column.active),
        )

    def __str__(self) -> str:
        return "-".join(map(str, [self.digest, *self.counts, *sorted(self.under_way)]))

    def is_within(self, seen: str) -> bool:
        """The same edit, harming no other work under way, and at most a tenth larger."""
        digest, *parts = seen.split("-")
        try:
            numbers = [int(part) for part in parts]
        except ValueError:
            return False
        counts, under_way = numbers[: len(self.counts)], numbers[len(self.counts) :]
        if digest != self.digest or len(counts) < len(self.counts):
            return False
        if not self.under_way.issubset(under_way):
            return False
        return all(now <= then + then // 10 for now, then in zip(self.counts, counts, strict=True))


def each_outcome(effects: Sequence[Effect]) -> str:
    """What happens to each task, for a preview that has to stay the same. Waits are left out."""
    outcomes = []
    for effect in sorted(effects, key=lambda effect: effect.task_id):
        ends = (effect.origin.keys, effect.target and effect.target.keys)
        fates = [fate.name for fate in effect.fates if fate is not Fate.QUEUES]
        outcomes.append((effect.task_id, ends, effect.old, effect.new, fates))
    return repr(outcomes)
