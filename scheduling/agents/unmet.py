"""Work that no recent agent could take, and keeping it from holding a slot."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from scheduling import history
from scheduling.agents.candidates import Candidates, needs_in_use
from scheduling.history import Entry
from scheduling.models import Event, Wake
from scheduling.planner import transitions
from scheduling.planner.routing import Offer, why_unmet
from scheduling.readers.offers import SILENT_AFTER, recent_offers
from scheduling.tick.apply import update_tasks
from scheduling.tick.wakes import wake
from workflows.columns import Kind
from workflows.definition import first_of
from workflows.locks import locked_project
from workflows.models import Project, Task
from workflows.selection import SelectionCache

DEFERRED_FOR = timedelta(minutes=5)
ACTOR = "sweep"


def unmet_needs(
    project_ids: Collection[int], offers: Mapping[int, Collection[Offer]]
) -> dict[tuple[int, str], str]:
    """Why, for each project and `claim_needs` that is unmet there."""
    whys = {
        (pk, needs): why_unmet(needs, offers.get(pk, ())) for pk, needs in needs_in_use(project_ids)
    }
    return {kind: why for kind, why in whys.items() if why}


def defer_unmet() -> None:
    """For the sweep. It also takes back the delay of tasks that an agent could now take."""
    project_ids = list(Project.objects.exclude(config__paused=True).values_list("id", flat=True))
    unmet = unmet_needs(project_ids, recent_offers())
    for (project_id, needs), why in unmet.items():
        with locked_project(project_id) as project:
            if _defer(project.tasks.filter(claim_needs=needs), why):
                wake(project, Wake.Kind.AGENT_LOST)
    delayed = Task.objects.filter(deferred_no_agent=True).order_by()
    for project_id, needs in set(delayed.values_list("project", "claim_needs")) - unmet.keys():
        with locked_project(project_id) as project:
            ours = delayed.filter(project=project, claim_needs=needs)
            ours.update(**transitions.agents.find_agent())
            wake(project, Wake.Kind.EDITED)


def _defer(alike: QuerySet[Task], why: str) -> bool:
    """Send those that hold a slot to their queue, and keep the like of them from taking it."""
    now, workflows = timezone.now(), SelectionCache().workflows()
    working, queues = [], []
    for workflow in workflows.values():
        for column in workflow.columns:
            if column.kind is Kind.WORKING and first_of(Kind.HOLD, workflow.before(column)):
                working.append(column.id)
            elif column.kind is Kind.HOLD and first_of(Kind.WORKING, workflow.after(column)):
                queues.append(column.id)
    in_vain = Q(deferred_no_agent=True) | Q(entered_at__lte=now - SILENT_AFTER)
    idle = Candidates(workflows, now).at_work().filter(in_vain, column__in=working) & alike
    task_ids = list(idle.filter(merge_left=False).values_list("id", flat=True))
    if not task_ids:
        return False
    until = now + DEFERRED_FOR
    later = transitions.agents.wait_for_agent(why, until)
    news = idle.filter(merge_left=False, deferred_no_agent=False).values_list("id", flat=True)
    entries = [Entry(pk, Event.Kind.DEFERRED, why) for pk in news]
    update_tasks(task_ids, **transitions.agents.defer(until) | later)
    history.record(entries, actor=ACTOR)
    alike.filter(column__in=queues, planning=False, paused=False, failures=0).update(**later)
    return True
