"""The tasks that need a person: all that only a person can move, found without a plan.

This says in SQL what the planner's gates say task by task. A property test keeps the two alike.
"""

from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When

from scheduling.models import Lease
from scheduling.planner.claimable import has_agent_work
from scheduling.planner.gates import Reason
from workflows.columns import ColumnSpec, Kind
from workflows.definition import WorkflowSpec
from workflows.models import Dependency, Task, TaskWorkflowSelection
from workflows.models.task import FLAGGED
from workflows.records import MUST_MERGE
from workflows.repository import among
from workflows.rules import required_steps
from workflows.selection import SelectionCache
from workflows.traits import Release

ColumnTest = Callable[[WorkflowSpec, ColumnSpec], object]

MAX_LISTED_IDS = 500
_NEVER = Q(pk__in=[])


def tasks_needing_a_person(selections: SelectionCache | None = None) -> QuerySet[Task]:
    """Those of every project, each with `need`: the first of its reasons, as a `Reason` value."""
    selections = selections or SelectionCache()
    cancelled = _behind_a_cancelled_task(selections)
    needs = _needs(selections, cancelled)
    leased = Exists(Lease.objects.filter(task=OuterRef("pk"), outcome=Lease.Outcome.LIVE))
    tasks = Task.objects.filter(_standing(selections, lambda workflow, column: True))
    if not any(workflow.fault for workflow in selections.workflows().values()):
        tasks = tasks.filter(_suspects(selections, cancelled))
    cases = [When(condition, then=Value(reason.value)) for reason, condition in needs.items()]
    return tasks.annotate(need=Case(*cases)).filter(~leased, need__isnull=False)


def _suspects(selections: SelectionCache, cancelled: dict[Reason, Q]) -> Q:
    """Every task that has a need, and few others, in terms that PostgreSQL can find by indexes."""

    def may_hold_for_ever(workflow: WorkflowSpec, column: ColumnSpec) -> bool:
        return _must_be_cleared(column) or workflow.following(column) is None

    return Q(
        FLAGGED, _standing(selections, may_hold_for_ever), *cancelled.values(), _connector=Q.OR
    )


def _behind_a_cancelled_task(selections: SelectionCache) -> dict[Reason, Q]:
    columns = [column.id for _, column in _open_columns(selections)]
    links = Dependency.objects.filter(depends_on__in=_cancelled(), task__column__in=columns)
    children = Task.objects.filter(parent__in=_cancelled(), column__in=columns).order_by()
    return {Reason.DEPENDENCY: _named_in(links, "task"), Reason.PARENT: _named_in(children, "pk")}


def _named_in(rows: QuerySet[Any], field: str) -> Q:
    """A few ids can be found by the index. More would only make the statement long."""
    ids = list(rows.values_list(field, flat=True)[: MAX_LISTED_IDS + 1])
    if len(ids) > MAX_LISTED_IDS:
        return Q(Exists(rows.filter(**{field: OuterRef("pk")})))
    return Q(pk__in=among(ids))


def _needs(selections: SelectionCache, cancelled: dict[Reason, Q]) -> dict[Reason, Q]:
    in_review = _standing(selections, lambda workflow, column: column.kind is Kind.REVIEW)
    merged = in_review & Q(pr_state="merged", bound_for=None)
    step_on = _has_a_step_on(selections)
    parked = _standing(selections, lambda workflow, column: column.parking)
    work = Q(epic=False)
    return {
        Reason.QUESTION: ~Q(question=""),
        Reason.PAUSED: Q(paused=True),
        Reason.BROKEN: _broken(selections),
        Reason.PULL_REQUEST: work & _unmerged(selections),
        Reason.APPROVAL: Q(awaiting_approval=True) & (~merged | Q(approval_asked=True)),
        Reason.UNMERGED: work
        & _before_the_finish(selections)
        & _is_let_go(selections)
        & Q(code_state__in=MUST_MERGE, bound_for=None, planning=False),
        **cancelled,
        Reason.CHILDREN: Q(epic=True) & _left_to_judge(),
        Reason.BACKOFF: Q(environment_error=True, retry_at__isnull=False),
        Reason.PLANNING: work & Q(planning=True, cleared=False) & ~(parked & step_on),
        Reason.MANUAL: work
        & Q(planning=False, cleared=False)
        & _standing(selections, lambda workflow, column: _must_be_cleared(column))
        & (parked | ~step_on)
        & ~merged,
    }


def _cancelled() -> QuerySet[Task]:
    return Task.objects.filter(finished=True, cancelled_at__isnull=False)


def _left_to_judge() -> Q:
    """Of an epic: it has no unfinished child, and still cannot finish by itself."""
    children = Task.objects.filter(parent=OuterRef("pk"))
    cancelled = Exists(_cancelled().filter(parent=OuterRef("pk")))
    in_doubt = Q(cancelled) | ~Q(absent_children="") | Q(~Exists(children))
    return Q(~Exists(children.filter(finished=False))) & in_doubt


def _must_be_cleared(column: ColumnSpec) -> bool:
    """Whether a task with no step to do stays here until a person lets it go."""
    return column.release in (None, Release.MANUAL) and not has_agent_work(column, has_steps=False)


def _is_let_go(selections: SelectionCache) -> Q:
    """Cleared, or in a hold that will release it unasked."""
    unasked = (Release.CAPACITY, Release.DEPENDENCY, Release.TIMER)
    return Q(cleared=True) | _standing(selections, lambda _, column: column.release in unasked)


def _broken(selections: SelectionCache) -> Q:
    """In or bound for a damaged workflow, or let go with nowhere to go."""
    last = _standing(selections, lambda workflow, column: workflow.following(column) is None)
    broken = last & _is_let_go(selections) & Q(bound_for=None, epic=False)
    broken |= Q(epic=True) & _standing(selections, lambda workflow, _: workflow.finish is None)
    faulty = [workflow.id for workflow in selections.workflows().values() if workflow.fault]
    if faulty:
        broken |= _standing(selections, lambda workflow, column: workflow.fault)
        broken |= Q(selection__workflow__in=faulty)
        broken |= Q(selection=None, project__config__default_workflow__in=faulty)
    return broken


def _unmerged(selections: SelectionCache) -> Q:
    """Its pull request is all that keeps it from finishing, or was closed in that column."""
    watched = _standing(selections, lambda workflow, column: workflow.awaits_merge(column))
    unmerged = ~Q(pr_url="") & ~Q(pr_state__in=["merged", "unrelated"]) & Q(bound_for=None)
    ready = _is_let_go(selections) & Q(awaiting_approval=False)
    return _before_the_finish(selections) & watched & unmerged & (ready | Q(pr_state="closed"))


def _before_the_finish(selections: SelectionCache) -> Q:
    def is_last_stop(workflow: WorkflowSpec, column: ColumnSpec) -> bool:
        following = workflow.following(column)
        return following is not None and following.terminal

    return _standing(selections, is_last_stop)


def _has_a_step_on(selections: SelectionCache) -> Q:
    """The task's column has a step that is switched on for it."""
    always = _standing(selections, lambda workflow, column: workflow.steps_in(column, []))
    found = always
    for workflow, column in _open_columns(selections):
        if workflow.has_steps(column) and not workflow.steps_in(column, []):
            on = _has_an_optional_step_on(workflow, column) | _requires_a_step(workflow, column)
            found |= Q(column=column.id) & on
    return found


def _has_an_optional_step_on(workflow: WorkflowSpec, column: ColumnSpec) -> Q:
    """SQLite cannot look inside a JSON list, so each list that is in use is judged here."""
    rows = TaskWorkflowSelection.objects.filter(workflow=workflow.id, task__column=column.id)
    in_use: Any = rows.values_list("step_ids", flat=True).distinct()
    by_default = bool(workflow.steps_in(column, None))
    exceptions = _NEVER
    for step_ids in in_use:
        if bool(workflow.steps_in(column, step_ids)) != by_default:
            exceptions |= Q(pk__in=rows.filter(step_ids=step_ids).values("task"))
    if by_default:
        return ~exceptions
    return exceptions


def _requires_a_step(workflow: WorkflowSpec, column: ColumnSpec) -> Q:
    rows = Task.objects.filter(column=column.id).exclude(required="")
    in_use = rows.order_by().values_list("required", flat=True).distinct()
    return Q(required__in=[r for r in in_use if workflow.steps_in(column, [], required_steps(r))])


def _standing(selections: SelectionCache, test: ColumnTest) -> Q:
    """The task is unfinished, in a column that passes the test."""
    columns = _open_columns(selections)
    ids = [column.id for workflow, column in columns if test(workflow, column)]
    return Q(column__in=among(ids)) if ids else _NEVER


def _open_columns(selections: SelectionCache) -> Iterator[tuple[WorkflowSpec, ColumnSpec]]:
    for workflow in selections.workflows().values():
        yield from ((workflow, column) for column in workflow.columns if not column.terminal)
