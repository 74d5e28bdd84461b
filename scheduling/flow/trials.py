"""Each rule with a share, beside the tasks that met its conditions and fell outside the share."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Q

from scheduling.flow.comparison import Comparison, compare
from scheduling.flow.journey import Journey, Moment
from scheduling.flow.reading import TASKS_AT_ONCE, Period
from scheduling.planner.choosing import Chooser
from workflows.lookup import batches
from workflows.models import Project, Rule, Task
from workflows.repository import among
from workflows.rules import EVERY_TASK, RuleSpec


class Entrant(NamedTuple):
    """A task that started, with what rules look at."""

    key: str
    labels: str
    priority: int
    files: str
    start: Moment
    journey: Journey

    @property
    def changed_files(self) -> str:
        return ""


class Arm(NamedTuple):
    workflows: list[str]  # the keys of those that its tasks started in
    finished: list[Journey]
    in_progress: int

    @classmethod
    def of(cls, entrants: Sequence[Entrant]) -> "Arm":
        finished = [entrant.journey for entrant in entrants if entrant.journey.finish]
        workflows = sorted({entrant.start.workflow for entrant in entrants})
        return cls(workflows, finished, len(entrants) - len(finished))


@dataclass
class Trial:
    rule: RuleSpec
    project: Project | None  # whose rule it is; None: the site's
    inside: list[Entrant] = field(default_factory=list)
    outside: list[Entrant] = field(default_factory=list)

    @property
    def began(self) -> float | None:
        """When the rule first chose one of these tasks."""
        return min((e.journey.chosen_at[self.rule.name] for e in self.inside), default=None)

    def arms(self) -> tuple[Arm, Arm]:
        """Tasks that started before the trial began ran in other times, so they are in neither."""
        began = self.began
        control = [entrant for entrant in self.outside if began and entrant.start.at >= began]
        return Arm.of(self.inside), Arm.of(control)

    def comparisons(self) -> list[Comparison]:
        trial, control = self.arms()
        return compare(trial.finished, control.finished)


def trials(period: Period, journeys: Mapping[int, Journey]) -> list[Trial]:
    """`journeys` are those that finished in the period, and those in progress."""
    found: dict[tuple[Project | None, str], Trial] = {}
    projects = _projects_with_trials(period)
    if not projects:
        return []
    entrants = _entrants(journeys)
    for project, rules in _with_their_rules(projects):
        for place, rule in enumerate(rules):
            if rule.share == EVERY_TASK:
                continue
            owner: Project | None = project
            if rule.site:
                owner = None
            trial = found.setdefault((owner, rule.name), Trial(rule, owner))
            _enrol(trial, Chooser(rules[:place], project.key), entrants[project.pk])
    return list(found.values())


def _projects_with_trials(period: Period) -> list[Project]:
    shared = Rule.objects.filter(share__lt=EVERY_TASK)
    projects = Project.objects.all()
    if period.project:
        projects = projects.filter(pk=period.project.pk)
    if not shared.filter(project=None).exists():
        projects = projects.filter(rules__in=shared).distinct()
    return list(projects)


def _with_their_rules(projects: Sequence[Project]) -> Iterator[tuple[Project, list[RuleSpec]]]:
    site_rules = Rule.objects.filter(project=None).specs()
    with_own = set(Rule.objects.values_list("project", flat=True))
    for project in projects:
        if project.pk in with_own:
            yield project, Rule.objects.tried_in(project.pk).specs()
        else:
            yield project, site_rules


def _enrol(trial: Trial, above: Chooser, entrants: Sequence[Entrant]) -> None:
    """Both arms pass the same test. The arm is the one that a task started in."""
    rule, alone = trial.rule, Chooser([trial.rule], "")
    for entrant in entrants:
        if above.rule_for(entrant) or not alone.meets_conditions(rule, entrant):
            continue
        if entrant.start.rule != rule.name:
            trial.outside.append(entrant)
        elif entrant.start.workflow == rule.workflow:
            trial.inside.append(entrant)


def _entrants(journeys: Mapping[int, Journey]) -> dict[int, list[Entrant]]:
    """By project. A task whose workflow a person chose is in no trial."""
    left_to_rules = Task.objects.filter(Q(selection=None) | Q(selection__rule__gt=""))
    rows = left_to_rules.values_list("id", "project", "key", "labels", "priority", "files")
    entrants = defaultdict(list)
    for some in batches(list(journeys), TASKS_AT_ONCE):
        for task_id, project_id, *facts in rows.filter(id__in=among(some)):
            journey = journeys[task_id]
            if journey.start and journey.start_known:
                entrants[project_id].append(Entrant._make([*facts, journey.start, journey]))
    return entrants
