from datetime import UTC, datetime

import pytest
from django.utils import timezone
from django_q.models import OrmQ

from scheduling.admin.common.pages import url
from scheduling.agents.tokens import authenticate
from scheduling.demo.boards import SHOWCASE, prepare
from scheduling.demo.clock import simulated_clock
from scheduling.models import Event, Lease
from scheduling.readers.attention import tasks_needing_a_person
from tests.factories import add, make_project
from tests.integration.admin.browsing import words
from workflows.models import Project, Task


@pytest.fixture
def first_hour_of_a_month():
    """When it is hardest to have a project near its budget."""
    with simulated_clock(datetime(2026, 1, 1, 0, 30, tzinfo=UTC)):
        yield


def test_the_demo_fills_the_pages_once_and_leaves_real_projects_alone(
    db, first_hour_of_a_month, admin_client
):
    real = make_project("billing")
    add(real, "REAL-1")
    prepare("admin")
    assert not Event.objects.filter(at__gt=timezone.now()).exists()
    assert not Lease.objects.filter(outcome=Lease.Outcome.LIVE).exists()
    assert OrmQ.objects.count() <= 2 * Project.objects.count()  # one as it is made, one as filled

    assert "near its budget" in words(admin_client.get(url("index")))

    showcase = Project.objects.get(key=SHOWCASE)
    flow = admin_client.get(url("workflows_project_flow", showcase.pk), {"by": "rule"})
    assert "Simulated." in words(flow)
    assert len(flow.context["timeline"].rows) >= 20
    assert len(flow.context["cycle"].rows) == 4  # three rules, and the default
    assert all(flow.context[chart].rows for chart in ("columns", "oldest", "rework", "cost"))
    [trial] = flow.context["trials"]
    assert trial["result"].trial.share == 20
    assert all(trial["bars"])

    waiting = {task.need: task for task in tasks_needing_a_person().filter(project=showcase)}
    assert set(waiting) == {"approval", "question", "paused"}
    page = words(admin_client.get(url("workflows_task_review", waiting["approval"].pk)))
    assert "One thing for you to judge" in page
    assert "5 files changed" in page
    assert "4 unchanged since you looked" in page

    tasks = Task.objects.count()
    agent = authenticate(prepare()[0])
    assert Task.objects.count() == tasks
    assert set(agent.projects) == set(Project.objects.values_list("key", flat=True)) - {"billing"}
    assert "Simulated." not in words(admin_client.get(url("workflows_project_flow", real.pk)))
