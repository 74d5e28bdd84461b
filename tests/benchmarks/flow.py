"""A project's flow figures, beside a million finished tasks."""

from datetime import timedelta
from functools import partial

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from scheduling.admin.common.pages import url
from scheduling.agents.tokens import issue_token
from scheduling.edits.trials import update_trials
from scheduling.flow.summaries import summarise_journeys
from scheduling.models import Enrolment, Event, Trial
from tests.benchmarks import seeding
from tests.benchmarks.ticks import timed
from tests.factories import sql
from workflows.models import Rule, Workflow

PROJECTS, EACH = 22, 45_455
RECENT = EACH // 12  # a month's part of a year's work
# A task's day: each event's kind, its column and that column's kind, and where it went.
HISTORY = [
    ("created", "todo", "hold", ""),
    ("claimed", "todo", "hold", ""),
    ("output", "todo", "hold", ""),
    ("moved", "todo", "working", "building"),
    ("claimed", "building", "working", ""),
    ("output", "building", "working", ""),
    ("moved", "building", "review", "review"),
    ("claimed", "review", "review", ""),
    ("output", "review", "review", ""),
    ("moved", "review", "terminal", "done"),
]


def thirty_days(site):
    project = _seed()
    summarise_journeys()  # as the sweep would have
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("bench"))
    headers = {"Authorization": f"Bearer {issue_token('bench', [project])[1]}"}

    def figures():
        groups = client.get(f"/api/v1/projects/{project.key}/flow", headers=headers).json()
        assert sum(group["timed"] for group in groups) == RECENT

    def page(path):
        assert "No difference to speak of" in client.get(path).text

    path = url("workflows_project_flow", project.pk)
    return timed([("flow_s", figures), ("flow_page_s", partial(page, path))] * 5)


def _seed():
    """All were imported within the period, which is the worst case, but for a month's work."""
    boards = seeding.projects(PROJECTS)
    seeding.fill(boards, EACH, finished=True)
    project = boards[0]
    workflow = Workflow.objects.get(key="starter-agent")
    Rule.objects.create(project=project, name="trial", share=20, workflow=workflow)
    update_trials([project.pk])
    last = project.tasks.order_by("id").values_list("id", flat=True)[RECENT - 1]
    yesterday = timezone.now() - timedelta(days=1)
    with transaction.atomic():
        if connection.vendor == "postgresql":
            sql("SET LOCAL session_replication_role = replica")  # checks no foreign key
        imported = Event(kind="created", column="done", column_kind="terminal", imported=True)
        _add_to_each(f"id > {last}", imported)
        for hour, (kind, column, column_kind, target) in enumerate(HISTORY):
            event = Event(kind=kind, column=column, column_kind=column_kind, target=target)
            event.at, event.at_work = yesterday + timedelta(hours=hour), kind == "claimed"
            _add_to_each(f"id <= {last} AND id %% 5 > 0", event)
            event.rule = "trial"
            _add_to_each(f"id <= {last} AND id %% 5 = 0", event)
    _enrol(project.tasks.filter(id__lte=last).values_list("id", "project"))
    if connection.vendor == "postgresql":
        sql("VACUUM ANALYZE scheduling_event")
    return project


def _enrol(tasks):
    trial = Trial.objects.get()
    seen = {"own_seconds": 21_600, "work_seconds": 10_800, "trouble": False, "cost": 1}
    Enrolment.objects.bulk_create(
        Enrolment(
            trial=trial,
            project_id=project_id,
            task_id=pk,
            draw=pk % 5 * 20,
            inside=pk % 5 == 0,
            outcome=Enrolment.Outcome.FINISHED,
            **seen,
        )
        for pk, project_id in tasks
    )


def _add_to_each(tasks, event):
    event.workflow, event.revision = "starter-agent", 1
    values = {
        f'"{field.column}"': field.get_db_prep_save(getattr(event, field.attname), connection)
        for field in Event._meta.fields
        if getattr(event, field.attname) is not None
    }
    sql(
        f"INSERT INTO scheduling_event (task_id, {', '.join(values)}) "
        f"SELECT id, {', '.join(['%s'] * len(values))} FROM workflows_task WHERE {tasks}",
        *values.values(),
    )
