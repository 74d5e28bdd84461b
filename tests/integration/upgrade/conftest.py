"""A database as commit e853c9a stored it, brought up to date by `migrate`.

released.json holds rows that the code of that commit wrote. Its times are moved up to the present.

- "shop" follows starter-agent, and overrides a limit and a prompt. DONE was planned, built, sent
  back once and approved. REVIEWED awaits approval. LEASED is planned, has the optional step "docs",
  and is being built. BLOCKED depends on it. SWITCHED is paused, and was switched to starter-simple.
- "docs" has WOKEN, just resumed, with its wake and its job still pending.
- starter-simple was edited once, and starter-release deleted.
- The token's secret is `SECRET`. The users "operator" and "viewer" are in their groups, which have
  lost `delete_project` and `view_token`.

On the way it stops at ce0398e, whose history says that an agent proposed SWITCHED, and its cost.
At 4ca15c5 the project "states" gets a task in each of the `IMPOSSIBLE` states, and the project
"code" a task for each thing that can have become of a branch.
"""

import json
import os
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from django_q.signing import SignedPackage

from tests.installation import scratch_database

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())
SECRET = "tb_released"
IMPOSSIBLE = {
    "ASKED": {"approval_asked": True, "awaiting_approval": False},
    "APPROVED-ASKED": {"approval_asked": True, "awaiting_approval": True, "approved": True},
    "PLANNING": {"planning": True, "cleared": True},
    "SHELVED": {"finished": True, "once_finished": False},
    "DELAYED": {"deferred_no_agent": True, "environment_error": True},
}
_OURS = ("workflows", "scheduling")


@pytest.fixture
def upgraded(upgraded_database, django_db_blocker):
    """Use this in place of `db`. What the test changes is rolled back."""
    with django_db_blocker.unblock(), _using(upgraded_database), transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture(scope="session")
def upgraded_database(django_db_setup, django_db_blocker, tmp_path_factory):
    with scratch_database(os.environ.get("DATABASE_URL")) as url:
        name = urlsplit(url).path[1:] or str(tmp_path_factory.mktemp("upgrade") / "db.sqlite3")
        with django_db_blocker.unblock(), _using(name):
            _load(_released_schema())
            _add_to_the_second_release()
            _add_to_the_third_release()
            call_command("migrate", verbosity=0)
        yield name


@contextmanager
def _using(name):
    usual = connection.settings_dict["NAME"]
    _switch_to(name)
    try:
        yield
    finally:
        _switch_to(usual)


def _switch_to(name):
    connection.close()
    connection.settings_dict["NAME"] = name
    ContentType.objects.clear_cache()


def _released_schema():
    executor = MigrationExecutor(connection)
    others = [node for node in executor.loader.graph.leaf_nodes() if node[0] not in _OURS]
    state = executor.migrate([*others, *((app, "0001_initial") for app in _OURS)])
    state.clear_delayed_apps_cache()
    emit_post_migrate_signal(0, False, "default", apps=state.apps)  # which makes the permissions
    return state.apps


@transaction.atomic
def _load(apps):
    shift = timezone.now() - datetime.fromisoformat(RELEASED["at"])
    for row in RELEASED["rows"]:
        _insert(apps, row, shift)
    for job in RELEASED["jobs"]:
        lock = datetime.fromisoformat(job["lock"]) + shift
        payload = SignedPackage.dumps(job["task"] | {"started": lock})
        apps.get_model("django_q.OrmQ").objects.create(key="tickboard", payload=payload, lock=lock)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), apps.get_models()):
            cursor.execute(statement)


def _insert(apps, row, shift):
    model = apps.get_model(row["model"])
    values, related = {}, {}
    for name, value in row["fields"].items():
        field = model._meta.get_field(name)
        if field.many_to_many:
            related[name] = value
        elif isinstance(field, models.DateTimeField) and value:
            values[name] = datetime.fromisoformat(value) + shift
        else:
            values[field.attname] = value
    stored = model.objects.create(pk=row["pk"], **values)
    if row["model"] == "auth.group":
        permissions = apps.get_model("auth.Permission").objects
        related["permissions"] = permissions.filter(codename__in=related["permissions"])
    for name, value in related.items():
        getattr(stored, name).set(value)


def _migrate_to(*names):
    leaves = list(zip(_OURS, names, strict=True))
    executor = MigrationExecutor(connection)
    executor.migrate(leaves)
    return executor.loader.project_state(leaves).apps


def _add_to_the_second_release():
    apps = _migrate_to("0009_tracker_lists", "0007_notifications")
    task = apps.get_model("workflows.Task").objects.get(key="SWITCHED")
    text = "proposed by the agent that worked on DONE"
    apps.get_model("scheduling.Event").objects.create(task=task, kind="edited", text=text)
    now = timezone.now()
    for cost, at in ((1.5, now), (2, now), (4, now.replace(2020, 1, 15))):
        report = {"kind": "output", "actor": "laptop", "cost": cost, "at": at}
        apps.get_model("scheduling.Event").objects.create(task=task, **report)
    _add_reviewed_tasks(apps)
    apps.get_model("workflows.Rule").objects.create(
        project=apps.get_model("workflows.Project").objects.get(key="docs"),
        name="trial",
        labels="trial",
        share=50,
        workflow=apps.get_model("workflows.Workflow").objects.get(key="starter-agent"),
    )


def _add_reviewed_tasks(apps):
    tasks = apps.get_model("workflows.Task").objects
    review = tasks.get(key="REVIEWED").column
    project = apps.get_model("workflows.Project").objects.create(key="reviewed", name="Reviewed")
    configs = apps.get_model("workflows.ProjectConfig").objects
    configs.create(project=project, default_workflow=review.workflow)
    for key, awaiting in (("APPROVED", False), ("AWAITING", True)):
        flags = {"started": True, "cleared": True, "awaiting_approval": awaiting}
        task = tasks.create(project=project, key=key, title=key, column=review, **flags)
        commits = [{"sha": "c2", "subject": "Mend"}, {"sha": "c1", "subject": "Build"}]
        branches = apps.get_model("scheduling.Branch").objects
        branches.create(task=task, name=key, commits=commits, reported_at=timezone.now())


def _add_to_the_third_release():
    apps = _migrate_to("0017_owed_in", "0014_read_scope")
    team = apps.get_model("auth.Group").objects.create(name="old-team")
    apps.get_model("scheduling.Token").objects.create(name="old-fleet", digest="old", team=team)
    _add_impossible_states(apps)
    _add_code(apps)


def _add_code(apps):
    def create(model, **fields):
        return apps.get_model(model).objects.create(**fields)

    project, workflow = (
        create("workflows.Project", key="code"),
        create("workflows.Workflow", key="own"),
    )
    create("workflows.ProjectConfig", project=project, default_workflow=workflow, paused=True)
    merging = create(
        "workflows.Column", workflow=workflow, key="merging", position=0, traits=[{"trait": "wip"}]
    )
    done = [{"trait": "complete"}]
    create("workflows.Column", workflow=workflow, key="done", position=1, traits=done)
    create(
        "workflows.Step", workflow=workflow, column=merging, key="merge", position=0, action="merge"
    )
    rule = {"labels": "a\nb", "files": "db/**", "step_ids": ["security"], "approval": True}
    create("workflows.Rule", name="schema", **rule)
    required = json.dumps([["schema", True, ["security"], [], "47c95156e1fb", True]])
    review = apps.get_model("workflows.Task").objects.get(key="REVIEWED").column
    for key in ("built", "unmerged", "merged", "empty"):
        column = review if key == "built" else merging
        state = {"started": True, "approved": True, "required": required}
        task = create("workflows.Task", project=project, key=key, column=column, **state)
        branch = {"files": [] if key == "empty" else ["a.py"], "merged": key == "merged"}
        create("scheduling.Branch", task=task, commit="c1", base="main", **branch)


def _add_impossible_states(apps):
    old = {
        "finished": "shelved",
        "deferred_no_agent": "put_off",
        "environment_error": "needs_mending",
    }
    tasks = apps.get_model("workflows.Task").objects
    queue = tasks.get(key="WOKEN").column
    project = apps.get_model("workflows.Project").objects.create(key="states")
    configs = apps.get_model("workflows.ProjectConfig").objects
    configs.create(project=project, default_workflow=queue.workflow, paused=True)
    apps.get_model("scheduling.Pulse").objects.create(project=project, backlog="astray")
    for key, flags in IMPOSSIBLE.items():
        fields = {old.get(name, name): value for name, value in flags.items()}
        tasks.create(project=project, key=key, title=key, column=queue, **fields)
