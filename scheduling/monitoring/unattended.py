"""Work that waits for an agent, where none is to be heard that could take it."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Min
from django.utils import timezone

from scheduling.agents import claims
from scheduling.agents.unmet import unmet_needs
from scheduling.readers.offers import recent_offers
from scheduling.teams import SITE, ProjectAccess
from workflows.models import Project, Task
from workflows.selection import SelectionCache


class Unattended(NamedTuple):
    project: Project
    tasks: int  # how many could be claimed
    since: datetime  # when the first of them entered its column
    why: str  # which needs are unmet, if any


def unattended_projects(
    selections: SelectionCache, access: ProjectAccess = SITE
) -> list[Unattended]:
    """The longest wait first. A paused project is meant to be idle."""
    projects = access.narrow(Project.objects.exclude(config__paused=True)).in_bulk()
    offers = recent_offers()
    unmet = unmet_needs(projects, offers)
    unserved = {pk for pk in projects if not offers[pk]}
    affected = unserved | {pk for pk, _ in unmet}
    if not affected:
        return []
    ready = claims.candidates(selections, timezone.now()).filter(deferred_no_agent=False)
    rows = defaultdict(list)
    for tasks in (ready, Task.objects.filter(deferred_no_agent=True, finished=False)):
        # Grouped directly, this would make SQLite read finished tasks.
        theirs = Task.objects.filter(id__in=tasks.filter(project__in=affected))
        kinds = theirs.order_by().values_list("project", "claim_needs")
        for pk, needs, count, since in kinds.annotate(Count("id"), Min("entered_at")):
            if pk in unserved or (pk, needs) in unmet:
                rows[pk].append((count, since, unmet.get((pk, needs), "")))
    found = []
    for pk, its_rows in rows.items():
        counts, times, whys = zip(*its_rows, strict=True)
        why = ". ".join(sorted(set(whys) - {""}))
        found.append(Unattended(projects[pk], sum(counts), min(times), why))
    return sorted(found, key=lambda each: (each.since, each.project.pk))
