"""Large boards, written by SQL because a million rows through the ORM would take minutes."""

from django.db import connection, transaction
from django.utils import timezone

from scheduling.models import SchedulerState
from tests.factories import sql
from workflows.models import Column, Project, ProjectConfig, Task, Workflow

_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %s)"


def projects(count):
    simple = Workflow.objects.get(key="starter-simple")
    boards = Project.objects.bulk_create(Project(key=f"p{n}") for n in range(count))
    ProjectConfig.objects.bulk_create(
        ProjectConfig(project=board, default_workflow=simple, max_concurrent=4) for board in boards
    )
    SchedulerState.objects.bulk_create(SchedulerState(project=board) for board in boards)
    return boards


def fill(boards, each, *, finished=False):
    """Give each project `each` tasks, of four priorities and on two workflows.

    Half have a selection, a fifth depend on another task, and a quarter list two files.
    """
    simple, release = (
        Column.objects.get(workflow__key=f"starter-{key}", key=end if finished else "todo").pk
        for key, end in [("simple", "done"), ("release", "shipped")]
    )
    start = Task.objects.order_by("-id").values_list("id", flat=True).first() or 0
    varying = {
        "project_id": "p.id",
        "key": f"'T{start}-' || i",
        "title": "'Task number ' || i",
        "priority": "(i / 7) %% 4",
        "files": "CASE WHEN i %% 4 = 1 THEN 'src/m' || i %% 200 || '/**\ntests/t' || i || '.py' "
        "ELSE '' END",
        "column_id": f"CASE WHEN i %% 4 = 0 THEN {release} ELSE {simple} END",
    }
    model = Task(finished=finished, once_finished=finished, created_at=timezone.now())
    fixed = {
        field.column: field.get_db_prep_save(getattr(model, field.attname), connection)
        for field in Task._meta.fields
        if not field.primary_key and field.column not in varying and not field.null
    }
    with transaction.atomic():
        if connection.vendor == "postgresql":
            sql("SET LOCAL session_replication_role = replica")  # checks no foreign key
        sql(
            f"INSERT INTO workflows_task ({', '.join([*varying, *fixed])}) {_NUMBERS} "
            f"SELECT {', '.join([*varying.values(), *['%s'] * len(fixed)])} "
            "FROM workflows_project p, n "
            f"WHERE p.id BETWEEN {boards[0].pk} AND {boards[-1].pk} ORDER BY p.id, i",
            each,
            *fixed.values(),
        )
        sql(
            "INSERT INTO task_workflow_selection (task_id, project_id, finished, workflow_id) "
            "SELECT t.id, project_id, finished, c.workflow_id FROM workflows_task t "
            "JOIN workflows_column c ON c.id = column_id "
            "WHERE t.id > %s AND (column_id = %s OR files <> '')",
            start,
            release,
        )
        sql(
            "INSERT INTO workflows_dependency (task_id, depends_on_id) "
            "SELECT id, id - 3 FROM workflows_task t WHERE id - 3 > %s AND id %% 5 = 0 "
            "AND project_id = (SELECT project_id FROM workflows_task WHERE id = t.id - 3)",
            start,
        )
    analyse()


def analyse():
    if connection.vendor == "postgresql":
        sql("VACUUM ANALYZE")  # as autovacuum would, given a minute
        sql("CHECKPOINT")


def copy_database(site, label):
    """Copy the database as it stands, and return the copy's NAME."""
    if connection.vendor == "sqlite":
        sql("VACUUM INTO %s", name := str(site.folder / label))
    else:
        original = connection.settings_dict["NAME"]
        sql(f"CREATE DATABASE {(name := f'{original}_{label}')} TEMPLATE {original}")
    return name
