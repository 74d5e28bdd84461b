"""What an edit would do to tasks, across projects. It writes nothing, and takes no lock.

Each project is planned twice: as it is, and as the edit would leave it, which an `Alter` works out
in memory. The tasks that end up differently are the preview.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

from django.utils import timezone

from scheduling.edits.effects import GRAVITY, Effect, Fate, Outcome, compare
from scheduling.edits.fingerprints import Fingerprint, each_outcome
from scheduling.planner.moves import Move
from scheduling.planner.state import Snapshot
from scheduling.readers.explain import consistent_reads
from scheduling.tick.snapshot import load_snapshot
from workflows.exceptions import Stale
from workflows.models import ProjectConfig
from workflows.selection import SelectionCache

__all__ = ["Alter", "Effect", "Fate", "Preview", "chain", "preview_change"]

# Does to a snapshot what the edit writes, and may raise Refused. New workflows and columns get
# negative ids. A task that it drops, or leaves in a terminal column, counts as finished.
Alter = Callable[[Snapshot], Snapshot]


@dataclass(frozen=True)
class Preview:
    effects: list[Effect]  # by project, in release order
    moves: list[Move]  # all that the next ticks would make, with the edit or without
    about: str = ""
    of_named_tasks: bool = False  # then it holds only while it does just the same to each

    def __bool__(self) -> bool:
        """Whether any task is affected."""
        return bool(self.effects)

    @property
    def fingerprint(self) -> str:
        """What a confirmation carries."""
        return str(self._fingerprint)

    @cached_property
    def _fingerprint(self) -> Fingerprint:
        about = self.about
        if self.of_named_tasks:
            about += each_outcome(self.effects)
        return Fingerprint.of(about, self.effects)

    def by_fate(self) -> dict[Fate, list[Effect]]:
        """The tasks of each fate that any has, gravest first."""
        grouped = defaultdict(list)
        for effect in self.effects:
            for fate in effect.fates:
                grouped[fate].append(effect)
        return {fate: grouped[fate] for fate in Fate if fate in grouped}

    def count(self, fate: Fate) -> int:
        return sum(fate in effect.fates for effect in self.effects)

    def gravest_first(self) -> list[Effect]:
        return sorted(self.effects, key=lambda effect: GRAVITY[effect.fates[0]])

    @cached_property
    def projects(self) -> list[str]:
        return list(dict.fromkeys(effect.project for effect in self.effects))

    def confirm(self, fingerprint: str) -> None:
        """Raise Stale unless the preview that was seen still holds."""
        if not self._fingerprint.is_within(fingerprint):
            raise Stale(
                "things have changed since that preview, so nothing was saved; "
                "look at what would happen now, and confirm again"
            )


def preview_change(
    project_ids: Collection[int] | None, alter: Alter, *, about: str = ""
) -> Preview:
    """What `alter` does in these projects, or with None, in all.

    `about` stands for the edit itself in the fingerprint.
    """
    effects: list[Effect] = []
    moves: list[Move] = []
    now = timezone.now()
    projects = ProjectConfig.objects.order_by("project__key").values_list("project", flat=True)
    if project_ids is not None:
        projects = projects.filter(project__in=project_ids)
    with consistent_reads():
        # An edit may bring in a workflow that a project does not use yet.
        workflows = SelectionCache().workflows()
        for project_id in projects:
            snapshot = replace(load_snapshot(project_id, SelectionCache()), workflows=workflows)
            altered = alter(snapshot)
            if altered is not snapshot:
                after = Outcome(altered, now)
                effects += compare(Outcome(snapshot, now), after)
                moves += after.plan.moves
    return Preview(effects, moves, about)


def chain(*alters: Alter) -> Alter:
    """Several edits, one after another."""

    def alter(snapshot: Snapshot) -> Snapshot:
        for each in alters:
            snapshot = each(snapshot)
        return snapshot

    return alter
