"""The front page. It plans no project: it counts, and reads what the last ticks found."""

from collections import defaultdict
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, F, QuerySet
from django.http import HttpRequest

from scheduling.admin import needs
from scheduling.admin.common.access import TeamChoice
from scheduling.admin.common.filters import FAILED
from scheduling.admin.common.pages import Head
from scheduling.admin.flow.spend import spend_panel
from scheduling.admin.tasks.actions import latest_event_id
from scheduling.models import Lease, SchedulerState, Target, Token
from scheduling.monitoring.unattended import unattended_projects
from scheduling.planner.gates import Reason
from scheduling.planner.routing import Offer
from scheduling.readers.approvers import Awaited
from scheduling.readers.attention import tasks_needing_a_person
from scheduling.readers.offers import offers_in
from scheduling.teams import ProjectAccess, visible_to
from scheduling.tick.snapshot import open_column_ids
from workflows.locks import consistent_reads
from workflows.models import Project, Task
from workflows.selection import SelectionCache

PROJECTS_A_PAGE = 50
MAX_SHOWN = 8
MAX_AGENTS = 12
MAX_SPENDING = 50  # projects; the Flow page lists them all
MAX_UNATTENDED = 3

_NEEDS: dict[str, str] = {
    Reason.PAUSED: "is paused",
    Reason.APPROVAL: "needs approval",
    Reason.QUESTION: "has a question",
    Reason.MANUAL: "must be cleared or moved",
    Reason.BROKEN: "cannot move in its workflow",
    Reason.PULL_REQUEST: "has an unmerged pull request",
    Reason.UNMERGED: "has code that nothing will merge",
    Reason.DEPENDENCY: "depends on a cancelled task",
    Reason.PARENT: "is part of a cancelled task",
    Reason.CHILDREN: "is an epic with no child left to do",
    Reason.PLANNING: "waits for planning that no agent can do",
}


def overview(request: HttpRequest) -> dict[str, Any] | None:
    """Each part that the user may see, or None if there is none."""
    cache = SelectionCache()
    parts: dict[str, Any] = {}
    tasks = visible_to(request.user, "workflows.view_task")
    choice = TeamChoice.of(request, tasks)
    query = request.GET.copy()
    whole = not query.pop("refresh", None)  # a refresh takes only "Needs a person"
    if whole and (projects := visible_to(request.user) & choice.access):
        parts |= _projects(cache, request.GET.get("page"), projects)
    awaited, only_mine = Awaited.of(request.user), "mine" in request.GET
    tasks &= choice.access
    if choice.chosen:
        awaited = awaited._replace(mine=[])  # which would bring in other teams' tasks
    if awaited.mine and not tasks:
        parts["needs"] = _needs(cache, tasks, awaited, only_mine)
    if tasks:
        # Somebody who runs some projects and views others is needed only in the first.
        own = tasks & visible_to(request.user, "workflows.change_task") or tasks
        with consistent_reads():
            parts["needs"] = _needs(cache, own, awaited, only_mine) | {"only_own": own != tasks}
            parts["spend"] = whole and spend_panel(tasks, MAX_SPENDING)
        parts["team"] = choice
        unattended = unattended_projects(cache, own)
        parts["unattended"] = Head(unattended[:MAX_UNATTENDED], len(unattended))
        failing = tasks.narrow(Target.objects.exclude(failing_since=None))
        parts["failing_targets"] = Head.of(failing, MAX_SHOWN)
    if "needs" in parts:
        parts["here"] = f"{request.path}?{query.urlencode()}".removesuffix("?")
    if whole and (tokens := visible_to(request.user, "scheduling.view_token") & choice.access):
        parts |= _agents(tokens, tasks)
    return parts or None


def _projects(cache: SelectionCache, number: str | None, access: ProjectAccess) -> dict[str, Any]:
    projects = Project.objects.select_related("config", "scheduler_state").defer(
        "scheduler_state__totals"
    )
    page = Paginator(access.narrow(projects), PROJECTS_A_PAGE).get_page(number)
    workflows = cache.workflows()
    slots = {c.id for w in workflows.values() for c in w.columns if w.takes_slot(c)}
    tasks = Task.objects.filter(
        project__in=[project.pk for project in page], column__in=open_column_ids(workflows)
    )
    counts = {project.pk: {"working": 0, "waiting": 0} for project in page}
    for column, pk, count in tasks.values_list("column", "project").annotate(count=Count("*")):
        counts[pk]["working" if column in slots else "waiting"] += count
    failing = (
        SchedulerState.objects.exclude(error="").exclude(project=None).select_related("project")
    )
    return {
        "page": page,
        "projects": [(project, counts[project.pk]) for project in page],
        "failing": Head.of(access.narrow(failing).order_by("id"), 3),
        "first_steps": not access.narrow(Task.objects.all()).exists(),
    }


def _needs(
    cache: SelectionCache, access: ProjectAccess, awaited: Awaited, only_mine: bool
) -> dict[str, Any]:
    tasks = access.narrow(Task.objects.filter(column__in=open_column_ids(cache.workflows())))
    tasks = (
        tasks.select_related("project")
        .defer("description")
        .order_by("priority", "entered_at", "id")
    )
    return {
        "drawn_after": latest_event_id(),
        "groups": needs.groups(cache, access, awaited, only_mine=only_mine),
        "only_mine": only_mine,
        "has_others": bool(awaited.others),
        "failures": Head.of(tasks.filter(FAILED), MAX_SHOWN),
        "blockers": _blockers(tasks, cache, access),
    }


def _blockers(open_tasks: QuerySet[Task], cache: SelectionCache, access: ProjectAccess) -> Head:
    """Those of the last full ticks, but for any that a person has seen to since."""
    scheduler_states = (
        SchedulerState.objects.exclude(project=None).exclude(blocker_rows=[]).only("blocker_rows")
    )
    scheduler_states = access.narrow(scheduler_states)
    blockers = sorted(
        (b for scheduler_state in scheduler_states for b in scheduler_state.blockers),
        key=lambda b: -b.blocks,
    )
    if not blockers:
        return Head([], 0)
    needing = open_tasks & tasks_needing_a_person(cache)
    tasks = needing.in_bulk([blocker.task_id for blocker in blockers[:MAX_SHOWN]])
    rows = [
        (tasks[b.task_id], b.blocks, " and ".join(_NEEDS.get(need, need) for need in b.needs))
        for b in blockers[:MAX_SHOWN]
        if b.task_id in tasks
    ]
    return Head(rows, len(rows) + len(blockers[MAX_SHOWN:]))


def _agents(access: ProjectAccess, with_tasks: ProjectAccess) -> dict[str, Any]:
    tokens = access.narrow(Token.objects.filter(revoked_at=None))
    head = Head.of(tokens.order_by(F("last_seen_at").desc(nulls_last=True), "id"), MAX_AGENTS)
    held, leases = defaultdict(list), (with_tasks or access).narrow(Lease.held())
    for lease in (
        leases.filter(token__in=head.rows)
        .exclude(task=None)
        .values("token", "task", "task__key", "task__title", "offer")
    ):
        held[lease["token"]].append(lease)
    rows = []
    for token in sorted(head.rows, key=lambda token: token.name):
        offers = {*offers_in(token.offers), *(Offer.read(each["offer"]) for each in held[token.pk])}
        rows.append((token, held[token.pk], sorted(offer for offer in offers if offer.has)))
    return {"agents": Head(rows, head.count)}
