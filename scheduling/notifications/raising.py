"""What is worth a notice. Each is written in the transaction of the event that causes it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from scheduling import budgets
from scheduling.flow.trials import result_of, trials_in
from scheduling.flow.units import amount
from scheduling.history import Entry
from scheduling.models import BudgetAlert, Event, Notice, Target, Trial
from scheduling.monitoring.unattended import Unattended, unattended_projects
from workflows import columns
from workflows.lookup import batches
from workflows.models import Project, Task
from workflows.selection import SelectionCache, resolve_steps

Kind = Notice.Kind

MAX_DETAIL = 300
AGENT_EXPECTED_WITHIN = timedelta(minutes=1)


class _News(NamedTuple):
    project_id: int | None  # None: the site
    kind: Kind
    about_id: int | None
    subject: str
    detail: str


def on_recorded(entries: Sequence[Entry], **_: Any) -> None:
    """Most entries cost no query here. Those that may matter cost one, and more with a target."""
    suspects: dict[Kind, dict[int, Entry]] = defaultdict(dict)
    for entry in entries:
        kind = _may_cause(entry)
        if kind:
            suspects[kind][entry.task_id] = entry
    if not suspects:
        return
    audience = _Audience()
    if audience.targets:
        found = [news for kind in suspects for news in _confirmed(kind, suspects[kind])]
        notices = [_notice(news, to) for news in found for to in audience.of(news.project_id)]
        Notice.objects.bulk_create(notices, batch_size=1_000)


def _may_cause(entry: Entry) -> Kind | None:
    match entry.kind:
        case Event.Kind.QUESTION:
            return Kind.QUESTION
        case Event.Kind.FAILED:
            return Kind.PAUSED
        case Event.Kind.WARNING if entry.topic == "paused":
            return Kind.PAUSED
        case Event.Kind.WARNING if entry.topic == "stalled":
            return Kind.STALLED
        case Event.Kind.DEFERRED if entry.topic == "held up":
            return Kind.STALLED
        case Event.Kind.OUTPUT | Event.Kind.CREATED:
            return Kind.APPROVAL
        case Event.Kind.EDITED if (entry.values or {}).get("awaiting_approval") == ("no", "yes"):
            return Kind.APPROVAL
        case Event.Kind.MOVED if _enters_review(entry):
            return Kind.APPROVAL
    return None


def _enters_review(entry: Entry) -> bool:
    column = entry.target or entry.column
    if column is None or entry.kind not in (Event.Kind.CREATED, Event.Kind.MOVED):
        return False
    return column.kind is columns.Kind.REVIEW


def _confirmed(kind: Kind, entries: dict[int, Entry]) -> Iterator[_News]:
    """The news about those tasks that now stand as their entries suggested."""
    for some in batches(list(entries)):
        tasks = Task.objects.filter(id__in=some).select_related("project")
        if kind is Kind.PAUSED:
            tasks = tasks.filter(paused=True)
        if kind is Kind.APPROVAL:
            arrivals = [task_id for task_id in some if _enters_review(entries[task_id])]
            tasks = tasks.filter(Q(awaiting_approval=True) | Q(id__in=_for_a_person(arrivals)))
        for task in tasks.only("key", "title", "failures", "project__key").order_by("id"):
            subject = f"{task.project.key} {task.key}: {task.title}"
            detail = _detail(kind, entries[task.pk], task)
            yield _News(task.project_id, kind, task.pk, subject, detail)


def _for_a_person(arrivals: list[int]) -> list[int]:
    """Those still in review whose column has no step for an agent, so that a person is next."""
    unsettled = Task.objects.filter(id__in=arrivals, cleared=False).exclude(pr_state="merged")
    tasks = list(unsettled.only("project", "column"))
    selections = SelectionCache()
    selections.prime(tasks)
    found = []
    for task in tasks:
        workflow, column = selections.locate(task.project_id, task.column_id)
        # In a final review, the tick asks for approval, and that is the news.
        in_review = column.kind is columns.Kind.REVIEW and column != workflow.final_review
        if in_review and not resolve_steps(task, selections, column_id=column.id):
            found.append(task.pk)
    return found


def _detail(kind: Kind, entry: Entry, task: Task) -> str:
    if kind is Kind.APPROVAL:
        return ""
    if entry.kind == Event.Kind.FAILED:
        # Not the error itself: a command's output can hold secrets.
        return f"after {task.failures} failures"
    if entry.kind == Event.Kind.DEFERRED:
        return "held up by the repository or the runner"
    return entry.text.removeprefix("paused: ")[:MAX_DETAIL]


def report_unattended() -> None:
    """Tell each target once of a project whose work has no agent, and again if that recurs."""
    audience = _Audience()
    if not audience.targets:
        return
    unattended = unattended_projects(SelectionCache())
    overdue = timezone.now() - AGENT_EXPECTED_WITHIN
    told = Target.knows_unattended.through.objects
    known = {(row.target_id, row.project_id): row for row in told.all()}
    for each in unattended:
        for target_id in audience.of(each.project.pk):
            is_news = known.pop((target_id, each.project.pk), None) is None
            if is_news and each.since <= overdue:
                _tell_unattended(target_id, each)
    for attended_again in known.values():
        attended_again.delete()


@transaction.atomic
def _tell_unattended(target_id: int, unattended: Unattended) -> None:
    project = unattended.project
    told = Target.knows_unattended.through.objects
    _, created = told.get_or_create(target_id=target_id, project_id=project.pk)
    if created:  # or another cluster was first
        detail = f"tasks to claim: {unattended.tasks:,}"
        if unattended.why:
            detail = f"{detail}. {unattended.why}"[:MAX_DETAIL]
        _notice(_News(project.pk, Kind.NO_AGENT, project.pk, project.key, detail), target_id).save()


def announce_verdicts() -> None:
    """Tell of each running trial once, when it first has a verdict."""
    for trial in trials_in(None).filter(ended_at=None, announced=False):
        result = result_of(trial)
        if any(each.verdict for each in result.measures.values()):
            _tell_verdict(trial, result.summary)


@transaction.atomic
def _tell_verdict(trial: Trial, summary: str) -> None:
    if not Trial.objects.filter(pk=trial.pk, announced=False).update(announced=True):
        return  # another cluster was first
    subject = trial.rule
    if trial.project:
        subject = f"{trial.project.key} {trial.rule}"
    news = _News(trial.project_id, Kind.VERDICT, trial.project_id, subject, summary)
    Notice.objects.bulk_create(_notice(news, to) for to in _Audience().of(trial.project_id))


def announce_budgets() -> None:
    """Tell once a month of each budget that is nearly spent, and once more when it is."""
    audience, month = _Audience(), budgets.this_month()
    if not audience.targets:
        return
    site, teams = budgets.site_account(month), budgets.team_accounts(month)
    for account in [site, *teams, *budgets.project_accounts(month, None)]:
        if account.reached:
            _tell_budget(account, month, audience)


@transaction.atomic
def _tell_budget(account: budgets.Account, month: date, audience: "_Audience") -> None:
    project_id = Project.objects.filter(key=account.project).values_list("id", flat=True).first()
    its_projects = Project.objects.filter(config__team__name=account.team)
    targets = audience.of(project_id, *its_projects.values_list("id", flat=True))
    if not targets:
        return
    assert account.budget is not None
    _, is_news = BudgetAlert.objects.get_or_create(
        month=month, project=account.project, budget=account.budget, percent=account.reached
    )
    if not is_news:
        return
    detail = f"{account.reached}% reached: {amount(account.spent)} of {amount(account.budget)}"
    if account.reached == budgets.FULLY:
        detail += "; agents get no more work until the budget is raised or the next month begins"
    news = _News(project_id, Kind.BUDGET, project_id, account.owner, detail)
    Notice.objects.bulk_create(_notice(news, to) for to in targets)


class _Audience:
    def __init__(self) -> None:
        self.targets = list(Target.objects.values_list("id", "project", "url"))

    def of(self, *project_ids: int | None) -> list[int]:
        """The targets that hear of these projects. A URL that is there twice hears once."""
        by_url = {url: pk for pk, project, url in self.targets if project in (None, *project_ids)}
        return list(by_url.values())


def _notice(news: _News, target_id: int) -> Notice:
    return Notice(
        target_id=target_id,
        kind=news.kind,
        about_id=news.about_id,
        subject=news.subject,
        detail=news.detail,
    )
