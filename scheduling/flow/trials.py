"""Each trial's result, from its enrolments alone."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Case, F, Q, QuerySet, Value, When
from django.utils import timezone

from scheduling.flow.comparison import MEASURES, Comparison, Observation, Tally
from scheduling.flow.verdicts import in_words
from scheduling.models import Enrolment, Trial
from scheduling.models.trial import DEADLINE
from workflows.titles import titles

MAX_NAMED = 3

_OPEN, _FINISHED = Enrolment.Outcome.OPEN.value, Enrolment.Outcome.FINISHED.value

ProjectIds = Collection[int] | None  # None: all, deleted ones included


@dataclass
class Arm:
    tasks: int = 0
    finished: int = 0
    unfinished: int = 0  # deleted, cancelled, abandoned or out of time
    counted: int = 0


@dataclass
class Result:
    trial: Trial
    tried: str  # what the tasks in the share follow, in words
    other: str
    inside: Arm = field(default_factory=Arm)
    outside: Arm = field(default_factory=Arm)
    left_out: int = 0  # tasks whose draws have changed sides
    waiting_for: int | None = None  # the id of the task at which the count stops
    measures: dict[str, Comparison] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        return in_words(self.measures, self.tried, self.other)

    def describe(self) -> dict[str, Any]:
        """As the command and the API give it."""
        trial = self.trial
        return {
            "rule": trial.rule,
            "project": trial.project and trial.project.key,
            "share": trial.share,
            "began": trial.began_at,
            "ended": trial.ended_at,
            "restarted": trial.restarted,
            "arms": {"in": vars(self.inside), "out": vars(self.outside)},
            "left_out": self.left_out,
            "measures": {name: each._asdict() for name, each in self.measures.items()},
            "summary": self.summary,
        }


def trials_in(projects: ProjectIds) -> QuerySet[Trial]:
    """The site's and these projects' own: those that run, and then the latest to end."""
    trials = Trial.objects.select_related("project")
    if projects is not None:
        trials = trials.filter(Q(project__in=projects) | Q(project=None))
    return trials.order_by(F("ended_at").desc(nulls_first=True), "id")


def describe_trials(projects: ProjectIds) -> list[dict[str, Any]]:
    return [result_of(trial, projects).describe() for trial in trials_in(projects)]


def result_of(trial: Trial, projects: ProjectIds = None) -> Result:
    """Over the tasks of these projects. The count stops at the first that is still open."""
    result = Result(trial, *_arm_names(trial, projects))
    tally = Tally(trial.lowest_share, trial.highest_share)
    stopped = False
    for task_id, draw, inside, outcome, *measured in _enrolments(trial, projects):
        arm = result.inside if inside else result.outside
        arm.tasks += 1
        arm.finished += outcome == _FINISHED
        arm.unfinished += outcome not in (_FINISHED, _OPEN)
        if not tally.keeps(draw):
            result.left_out += 1
        elif stopped:
            continue
        elif outcome == _OPEN:
            stopped, result.waiting_for = True, task_id
        else:
            arm.counted += 1
            if outcome != _FINISHED:
                measured = [DEADLINE.total_seconds(), None, True, None]
            tally.add(Observation(inside, outcome == _FINISHED, *measured))
    result.measures = {measure: tally.compare(measure) for measure in MEASURES}
    return result


def _arm_names(trial: Trial, projects: ProjectIds) -> tuple[str, str]:
    names = {pk: f"“{title}”" for pk, title in titles().items()}
    tried, *others = (
        names.get(pk, "a deleted workflow")
        for pk in (trial.workflow_id, *trial.other_workflow_ids(projects))
    )
    if tried in others and trial.step_ids is not None:
        tried += " with the rule's steps"
    if not 0 < len(others) <= MAX_NAMED:
        return tried, "the other workflows"
    return tried, " or ".join(others)


def _enrolments(trial: Trial, projects: ProjectIds) -> QuerySet[Any, Any]:
    rows = trial.enrolments.order_by("id")
    if projects is not None:
        rows = rows.filter(project__in=projects)
    outcome: Any = F("outcome")
    if trial.ended_at is None:
        given_up = When(Enrolment.given_up(timezone.now()), Value(Enrolment.Outcome.UNFINISHED))
        outcome = Case(given_up, default=outcome)
    measured = ("own_seconds", "work_seconds", "trouble", "cost")
    return rows.values_list("task", "draw", "inside", outcome, *measured)
