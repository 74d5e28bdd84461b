"""What a confirmation carries of its preview, and whether that preview still holds.

On a busy site tasks start and arrive while a person reads, so an edit of a workflow, of rules or
of a config could never be confirmed if its preview had to stay the same. It must do no more than
was shown.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence

from scheduling.edits.effects import Effect, Impact
from scheduling.texts import counted, task_named
from workflows.exceptions import Stale

HARMS = (
    Impact.LOSES_AGENT,
    Impact.REDONE,
    Impact.SKIPS_REVIEW,
    Impact.FINISHES,
    Impact.LOSES_STEPS,
    Impact.PLANNING_ENDS,
)


MAX_CARRIED = 500  # harmed tasks that have yet to start, and may before the preview is confirmed
MAX_TOLD = 3


class Outdated(Stale):
    """The preview that was confirmed no longer holds."""


class Fingerprint:
    def __init__(self, about: str, effects: Sequence[Effect]) -> None:
        """`about` is all that has to stay the same."""
        self._digest = hashlib.sha256(ascii(about).encode()).hexdigest()[:32]
        impacts = Counter(impact for effect in effects for impact in effect.impacts)
        self._counts = {"would be affected": len(effects)} | {
            impact: impacts[impact] for impact in (*HARMS, Impact.LEFT_ALONE)
        }
        self._harmed = [effect for effect in effects if not set(effect.impacts).isdisjoint(HARMS)]

    def __str__(self) -> str:
        waiting = [effect for effect in self._harmed if not effect.origin.column.active]
        carried = [effect.task_id for effect in self._under_way() + waiting[:MAX_CARRIED]]
        return "-".join(map(str, [self._digest, *self._counts.values(), *sorted(carried)]))

    def check(self, seen: str) -> None:
        """Raise Outdated, saying what has changed, unless this does no more than `seen` did."""
        growth = self._growth(seen)
        if growth:
            raise Outdated(
                f"things have changed since that preview: {growth}. So nothing was saved; "
                "look at what would happen now, and confirm again"
            )

    def _under_way(self) -> list[Effect]:
        return [effect for effect in self._harmed if effect.origin.column.active]

    def _growth(self, seen: str) -> str:
        """Empty for the same edit, harming no other work under way, and at most a tenth larger."""
        digest, *parts = seen.split("-")
        numbers = [int(part) for part in parts if part.isdecimal() and len(part) < 20]
        size = len(self._counts)
        if digest != self._digest or len(numbers) < size:
            return "the edit, or what it would replace, is not what was shown"
        shown = set(numbers[size:])
        unseen = [effect for effect in self._under_way() if effect.task_id not in shown]
        if unseen:
            return "; ".join(
                f"{task_named(e.key)} {e.impacts[0].said_of([e])}" for e in unseen[:MAX_TOLD]
            )
        for (words, now), then in zip(self._counts.items(), numbers, strict=False):
            if now > then + then // 10:
                return f"{counted(now, 'task')} {words}, not {then:,}"
        return ""


def each_outcome(effects: Sequence[Effect]) -> str:
    """What happens to each task, for a preview that has to stay the same. Waits are left out."""
    outcomes = []
    for effect in sorted(effects, key=lambda effect: effect.task_id):
        ends = (effect.origin.keys, effect.target and effect.target.keys)
        impacts = [impact.name for impact in effect.impacts if impact is not Impact.QUEUES]
        outcomes.append((effect.task_id, ends, effect.old, effect.new, impacts))
    return repr(outcomes)
