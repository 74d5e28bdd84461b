"""What an edit would do, by the real planner. It writes nothing, and takes no lock.

Each project is planned twice: as it is, and as the edit would leave it. The tasks that end up
differently are the preview.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from scheduling.edits.base import Differences, Edit, Override, Proposal
from scheduling.edits.consequences import OF_PLANS, Consequence
from scheduling.edits.effects import GRAVITY, Effect, Impact, Outcome, compare, passed_over
from scheduling.edits.fingerprints import Fingerprint, each_outcome
from scheduling.edits.trials import consequences_for_trials
from scheduling.planner.moves import Move
from scheduling.planner.state import Snapshot
from scheduling.tick.snapshot import load_snapshots, open_column_ids, project_groups
from workflows.definition import WorkflowSpec
from workflows.locks import consistent_reads
from workflows.lookup import batches
from workflows.models import ProjectConfig, Task


class Planned(NamedTuple):
    """One project's part of a preview."""

    effects: list[Effect]
    passed_over: list[Effect]
    moves: list[Move]
    consequences: list[Consequence]


@dataclass(frozen=True)
class Preview:
    differences: Differences
    effects: list[Effect]  # by project, in release order
    consequences: list[Consequence]
    leaving: list[Override]
    returning: list[Override]
    notes: list[str]
    planned: dict[int, Planned]  # by project
    fingerprint: Fingerprint

    @property
    def harmless(self) -> bool:
        """It affects no task, no override and nothing else, and so needs no confirming."""
        return not (self.effects or self.consequences or self.leaving or self.returning)

    @property
    def moves(self) -> list[Move]:
        """All that the next ticks would make, with the edit or without."""
        return [move for each in self.planned.values() for move in each.moves]

    @property
    def passed_over(self) -> list[Effect]:
        """The tasks that edited rules would treat differently, had they not started."""
        return [effect for each in self.planned.values() for effect in each.passed_over]

    def by_impact(self) -> dict[Impact, list[Effect]]:
        """The tasks of each impact that any has, gravest first."""
        grouped = defaultdict(list)
        for effect in self.effects:
            for impact in effect.impacts:
                grouped[impact].append(effect)
        return {impact: grouped[impact] for impact in Impact if impact in grouped}

    def count(self, impact: Impact) -> int:
        return sum(impact in effect.impacts for effect in self.effects)

    def gravest_first(self) -> list[Effect]:
        return sorted(self.effects, key=lambda effect: GRAVITY[effect.impacts[0]])

    @cached_property
    def projects(self) -> list[str]:
        return list(dict.fromkeys(effect.project for effect in self.effects))


def preview(
    edit: Edit, known: Mapping[int, Planned] | None = None, proposal: Proposal | None = None
) -> Preview:
    """Or raise Refused. `known` are parts of an earlier preview of this edit that still hold."""
    known = known or {}
    with consistent_reads():
        proposal = proposal or Proposal()
        stored = dict(proposal.workflows)
        differences = edit.differences(proposal)
        consequences = list(dict.fromkeys(proposal.consequences))
        consequences += consequences_for_trials(proposal.choices)
        consequences += proposal.budgets.consequences()
        planned: dict[int, Planned] = {}
        for group in project_groups(_to_plan(proposal, stored), open_column_ids(stored)):
            unknown = [pk for pk in group if pk not in known]
            snapshots = load_snapshots(unknown) if unknown else ()
            new = {each.project_id: _plan(edit, proposal, each) for each in snapshots}
            planned |= {pk: new.get(pk) or known[pk] for pk in group if pk in new or pk in known}
    effects = [effect for each in planned.values() for effect in each.effects]
    listed = {effect.task_id for effect in effects}
    effects += [effect for effect in proposal.named if effect.task_id not in listed]
    consequences += [found for each in planned.values() for found in each.consequences]
    told = sorted((each.kind, each.about) for each in consequences)
    about = repr((edit, differences, proposal.leaving, proposal.returning, told))
    if edit.exact:
        about += each_outcome(effects)
    return Preview(
        differences,
        effects,
        consequences,
        proposal.leaving,
        proposal.returning,
        proposal.notes,
        planned,
        Fingerprint(about, effects),
    )


def task_titles(effects: list[Effect]) -> dict[int, str]:
    """No plan reads them, so they are fetched for the tasks that are shown."""
    titles: dict[int, str] = {}
    for some in batches([effect.task_id for effect in effects]):
        titles.update(Task.objects.filter(pk__in=some).values_list("id", "title"))
    return titles


def _to_plan(proposal: Proposal, workflows: Mapping[int, WorkflowSpec]) -> QuerySet[ProjectConfig]:
    configs = ProjectConfig.objects.order_by("project__key")
    if not proposal.plans_all and "" not in proposal.budgets.turning:
        return configs.filter(project__in={*proposal.planned, *proposal.budgets.project_ids()})
    unfinished = Task.objects.filter(column__in=open_column_ids(workflows))
    return configs.filter(project__in=unfinished.values("project"))


def _plan(edit: Edit, proposal: Proposal, snapshot: Snapshot) -> Planned:
    altered, now = proposal.budgets.applied_to(edit.alter(snapshot)), timezone.now()
    after, before = Outcome(altered, now), Outcome(snapshot, now)
    return Planned(
        list(compare(before, after)),
        list(passed_over(before, after)),
        after.plan.moves,
        [consequence for find in OF_PLANS for consequence in find(before, after)],
    )
