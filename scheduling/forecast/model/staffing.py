"""How many agents a project has, by the hour of the week.

Idle agents leave no trace. So only an hour in which work waited tells how many there were.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from itertools import product
from random import Random

from scheduling.forecast.model.hours import Hour, Span, by_hour, includes, union
from scheduling.forecast.model.past import PastClaim
from scheduling.planner.routing import Offer

POLLING = 60  # seconds: for so long work may wait beside an idle agent
UNSEEN = 2  # if work never waited, up to this many more may have been idle

Week = dict[tuple[int, int], int]  # agents, by weekday and hour


@dataclass(frozen=True)
class AgentKind:
    offers: frozenset[Offer]
    counts: dict[Hour, int | None]  # None: one of them claimed, but no work was left waiting
    peak: int

    @classmethod
    def learn(
        cls,
        offers: frozenset[Offer],
        claims: Sequence[PastClaim],
        unclaimed: Sequence[Span],
        zone: tzinfo,
    ) -> "AgentKind":
        """`unclaimed` is the time for which each task that is still without an agent has waited."""
        spans = [*((claim.ready, claim.start) for claim in claims), *unclaimed]
        waits = union((start + POLLING, end) for start, end in spans)
        # An hour in which work waited had no agent, unless one was busy throughout or claimed.
        at_work = {hour for hour, _ in by_hour(union((c.start, c.end) for c in claims), zone)}
        at_work -= {Hour.at(claim.end, zone) for claim in claims}
        counts: dict[Hour, int | None] = {
            hour: 0 for hour, _ in by_hour(waits, zone) if hour not in at_work
        }
        busy, peak = 0, 1
        for at, step in sorted([*((c.start, 1) for c in claims), *((c.end, -1) for c in claims)]):
            busy += step
            peak = max(peak, busy)
            if step > 0:
                hour = Hour.at(at, zone)
                all_busy = busy if includes(waits, at + 2 * POLLING) else 0
                counts[hour] = max(all_busy, counts.get(hour) or 0) or None
        return cls(offers, counts, peak)

    def covers(self, needs: str) -> bool:
        return any(offer.covers(needs) for offer in self.offers)

    def draw(self, dice: Random) -> Week:
        """An hour with no evidence is like that of a similar day, its neighbours, or any hour."""
        seen = [count for count in self.counts.values() if count]
        usual = max(dice.choices(seen, k=3)) if seen else self.peak + dice.randint(0, UNSEEN)
        week = {hour: dice.choice(alike) for hour, alike in self._evidence.items()}
        if set(week.values()) == {0}:
            return dict.fromkeys(week, usual)
        return {hour: usual if count is None else count for hour, count in week.items()}

    @cached_property
    def _evidence(self) -> dict[tuple[int, int], list[int | None]]:
        found = defaultdict[object, list[int | None]](list)
        for hour in sorted(self.counts):
            for key in (hour[1:], ("day", hour.of_day), "any"):
                found[key].append(self.counts[hour])
        evidence = {}
        for day, number in product(range(7), range(24)):
            before, same, after = (
                found["day", Hour(0, day, (number + n) % 24).of_day] for n in (-1, 0, 1)
            )
            evidence[day, number] = found[day, number] or same or before + after or found["any"]
        return evidence
