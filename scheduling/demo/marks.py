"""What tells the demo's projects from real ones."""

from django.db.models import QuerySet

from workflows.models import Project

AGENTS = ("demo-agent-1", "demo-agent-2", "demo-agent-3")
CAREFUL = "careful"  # what the first of them has, and migrations need
PERSON = "demo-person"


def simulated_projects() -> QuerySet[Project]:
    """The demo's agents get the projects that it made, and never one with real work in it."""
    return Project.objects.filter(tokens__name__in=AGENTS).distinct()
