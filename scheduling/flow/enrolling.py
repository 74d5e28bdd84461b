"""Records a task's arm as it starts, and its observation as it finishes. The lock is held."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest, Least, Left
from django.utils import timezone

from scheduling.flow.journey import ACTIVE, Moment, replay
from scheduling.flow.own_time import TimedEvent, own_seconds
from scheduling.flow.reading import MOMENT_FIELDS
from scheduling.history import Entry
from scheduling.models import Enrolment, Event, Trial
from scheduling.models.trial import DEADLINE
from scheduling.planner.choosing import Chooser
from scheduling.planner.transitions.agents import MAX_FAILURES
from workflows.lookup import batches
from workflows.models import Rule, Task
from workflows.prepared import Prepared
from workflows.selection import SelectionCache

Outcome = Enrolment.Outcome
Running = dict[tuple[int | None, str, int], int]  # a trial's id, by project, rule and workflow

_PAUSED_BY_FAILURES = Q(paused=True, failures__gte=MAX_FAILURES)
_OBSERVED = ["outcome", "own_seconds", "work_seconds", "trouble", "cost"]


def on_recorded(entries: Sequence[Entry], **_: Any) -> None:
    """Starts, finishes and failures cost one query, and more while a trial runs. Others, none."""
    starting = {entry.task_id for entry in entries if _may_start(entry)}
    failing = {entry.task_id for entry in entries if entry.kind == Event.Kind.FAILED}
    finishing = {entry.task_id for entry in entries if entry.target and entry.target.terminal}
    if not (starting or failing or finishing):
        return
    running = {(project, rule, workflow): pk for project, rule, workflow, pk in _running()}
    if not running:
        return
    written = Counter(entry.task_id for entry in entries)
    for some in batches(sorted(starting | failing)):
        due = Q(id__in=starting.intersection(some)) | (Q(id__in=some) & _PAUSED_BY_FAILURES)
        left_to_rules = Q(selection=None) | Q(selection__rule__gt="")
        _enrol(Task.objects.filter(due, left_to_rules), written, running)
    for some in batches(sorted(finishing)):
        awaited = Enrolment.objects.filter(task__in=some, trial__ended_at=None)
        _observe(awaited.exclude(Enrolment.given_up(timezone.now())))


def on_trial_resumed(trial: Trial, **_: Any) -> None:
    """Observe the tasks that finished in time while the trial stood ended."""
    in_time = trial.enrolments.filter(task__finished=True, task__entered_at__lt=F("at") + DEADLINE)
    for some in batches(list(in_time.filter(outcome=Outcome.OPEN).values_list("id", flat=True))):
        _observe(Enrolment.objects.filter(pk__in=some))


@Prepared
def _running() -> QuerySet[Any, Any]:
    return Trial.objects.filter(ended_at=None).values_list("project", "rule", "workflow_id", "id")


def _may_start(entry: Entry) -> bool:
    if entry.imported:
        return False
    if entry.kind == Event.Kind.CREATED:
        return bool(entry.column and entry.column.active)
    return bool(entry.target and entry.target.active and not (entry.column and entry.column.active))


def _enrol(tasks: QuerySet[Task], written: Counter[int], running: Running) -> None:
    """`written` counts the events that each task has just been given."""
    found = list(tasks.select_related("project").defer("description").order_by(*Task.RELEASE_ORDER))
    histories = _histories([task.pk for task in found])
    choosers: dict[int, Chooser] = {}
    rows: list[Enrolment] = []
    for task in found:
        earlier = histories[task.pk][: -written[task.pk]]
        if any(_was_begun(each.moment) for each in earlier):
            continue
        task.files, task.changed_files = _files_before_any_report(task, earlier), ""
        if task.project_id not in choosers:
            rules = Rule.objects.tried_in(task.project_id).specs()
            choosers[task.project_id] = Chooser(rules, task.project.key)
        rows += _draws(task, choosers[task.project_id], running)
    # One that failed in planning is enrolled already.
    Enrolment.objects.bulk_create(rows, batch_size=1_000, ignore_conflicts=True)
    # Only now has the trial had its present share.
    new_share = Q(share__lt=F("lowest_share")) | Q(share__gt=F("highest_share"))
    Trial.objects.filter(new_share, pk__in={row.trial_id for row in rows}).update(
        lowest_share=Least("lowest_share", "share"),
        highest_share=Greatest("highest_share", "share"),
    )


def _was_begun(moment: Moment) -> bool:
    if moment.target and not moment.column_kind:
        return True  # an old event, which does not say
    return moment.column_kind in (*ACTIVE, "terminal")


def _files_before_any_report(task: Task, history: Sequence[TimedEvent]) -> str:
    """Only an arm that plans can have its files changed by an agent, so that must not count."""
    for moment, _, values in history:
        if "files" in values and moment.kind != Event.Kind.EDITED:
            return str(values["files"][0])
    return task.files


def _draws(task: Task, chooser: Chooser, running: Running) -> Iterator[Enrolment]:
    """One for each trial whose draw the task meets, down to the rule that takes it."""
    chosen = chooser.rule_for(task)
    for rule in chooser.rules:
        trial_id = running.get(
            (None if rule.site else task.project_id, rule.name, rule.workflow_id)
        )
        if trial_id and chooser.meets_conditions(rule, task):
            yield Enrolment(
                trial_id=trial_id,
                project_id=task.project_id,
                task_id=task.pk,
                draw=chooser.draw(rule, task),
                inside=rule is chosen,
            )
        if rule is chosen:
            return


def _observe(finished: QuerySet[Enrolment]) -> None:
    rows = list(finished.filter(outcome=Outcome.OPEN))
    if not rows:
        return
    task_ids = {row.task_id for row in rows if row.task_id}
    histories = _histories(task_ids)
    given_up = _PAUSED_BY_FAILURES | Q(cancelled_at__isnull=False)
    abandoned = set(Task.objects.filter(given_up, id__in=task_ids).values_list("id", flat=True))
    workflows = SelectionCache().workflows().values()
    columns = {(each.key, column.key): column for each in workflows for column in each.columns}
    for row in rows:
        assert row.task_id is not None
        if row.task_id in abandoned:
            row.outcome = Outcome.UNFINISHED
            continue
        history = histories[row.task_id]
        journey = replay(row.task_id, [each.moment for each in history])
        row.outcome = Outcome.FINISHED
        row.own_seconds, row.work_seconds = own_seconds(history, columns), journey.work_seconds
        row.trouble, row.cost = journey.send_backs + journey.failures > 0, journey.cost
    Enrolment.objects.bulk_create(
        rows, batch_size=1_000, update_conflicts=True, unique_fields=["id"], update_fields=_OBSERVED
    )


def _histories(task_ids: Collection[int]) -> dict[int, list[TimedEvent]]:
    events = Event.objects.filter(task__in=task_ids).order_by("id")
    histories = defaultdict(list)
    for *fields, text, values in events.values_list(*MOMENT_FIELDS, Left("text", 20), "values"):
        moment = Moment._make(fields)
        histories[moment.task_id].append(TimedEvent(moment, text, values or {}))
    return histories
