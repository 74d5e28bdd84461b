"""What the first release stored opens whole, and the scheduler goes on from it."""

from datetime import datetime

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.core.management import call_command
from django.db import connection, models
from django.test import Client

from scheduling.models import Lease, Wake
from tests.factories import columns, drain, tick, waiting
from tests.integration.upgrade.conftest import RELEASED, SECRET
from workflows.models import Project

pytestmark = pytest.mark.usefixtures("upgraded")

# Revisions are numbered from 1, and a workflow's version is its latest revision's number.
RENUMBERED = {("workflows.workflow", "version")}
RENAMED = {"shelved": "finished", "dropped": "needs_rollback", "backlog": "queue_tail"}
RENAMED_MODELS = {"scheduling.pulse": "scheduling.schedulerstate"}


def post(path, **body):
    headers = {"Authorization": f"Bearer {SECRET}"}
    return Client().post(f"/api/v1/projects/shop{path}", body, "application/json", headers=headers)


def test_every_index_is_there():
    # Django's introspection of SQLite cannot parse the check on a task's priority.
    catalogue = {
        "sqlite": "SELECT name FROM sqlite_master",
        "postgresql": "SELECT indexname FROM pg_indexes",
    }
    with connection.cursor() as cursor:
        cursor.execute(catalogue[connection.vendor])
        stored = {name for (name,) in cursor.fetchall()}
    assert {index.name for model in apps.get_models() for index in model._meta.indexes} <= stored


def test_every_stored_value_is_still_there():
    shifts = set()
    for row in RELEASED["rows"]:
        stored = apps.get_model(RENAMED_MODELS.get(row["model"], row["model"])).objects.get(
            pk=row["pk"]
        )
        for name, value in row["fields"].items():
            field = stored._meta.get_field(RENAMED.get(name, name))
            if name == "permissions" or (row["model"], name) in RENUMBERED:
                continue
            if field.many_to_many:
                assert {each.pk for each in getattr(stored, name).all()} == set(value)
            elif isinstance(field, models.DateTimeField) and value:
                shifts.add(getattr(stored, name) - datetime.fromisoformat(value))
            else:
                assert getattr(stored, field.attname) == value, (row, name)
    assert len(shifts) == 1


def test_the_queued_job_ticks_the_woken_project():
    assert "tick_project" in drain()
    assert columns(Project.objects.get(key="docs")) == {"WOKEN": "doing"}
    assert not Wake.objects.filter(project__key="docs").exists()


def test_the_live_lease_goes_on_and_its_task_with_it():
    shop = Project.objects.get(key="shop")
    assert tick(shop) == []
    assert waiting(shop, "BLOCKED")["dependency"] == ["LEASED"]
    lease = Lease.held().get().pk
    assert post(f"/claims/{lease}/heartbeat").status_code == 200
    task = post("/tasks/LEASED/approve").json()
    assert [step["key"] for step in task["steps"]] == ["build", "docs"]
    assert task["steps"][0]["prompt"] == "Build it our way."
    assert [entry["text"] for entry in task["outputs"]] == ["Another plan."]
    assert post(f"/claims/{lease}/finish", output="Built.").status_code == 200
    drain()
    assert columns(shop)["LEASED"] == "review"


def test_groups_get_new_permissions_and_not_those_taken_away():
    call_command("migrate", verbosity=0)
    ours = Permission.objects.filter(content_type__app_label__in=["workflows", "scheduling"])
    every = set(ours.values_list("codename", flat=True))
    groups = {
        row["fields"]["name"]: row for row in RELEASED["rows"] if row["model"] == "auth.group"
    }
    assert len(every - set(groups["Operator"]["fields"]["permissions"])) > 1

    def permissions(name):
        return {
            each.partition(".")[2] for each in User.objects.get(username=name).get_all_permissions()
        }

    assert permissions("operator") == every - {"delete_project"}
    assert permissions("viewer") == {name for name in every if name.startswith("view_")} - {
        "view_token"
    }


@pytest.mark.parametrize("user", ["operator", "viewer"])
def test_the_pages_open(user):
    client = Client()
    client.force_login(User.objects.get(username=user))
    pages = ["", "workflows/change/", "workflows/project/1/board/", "workflows/workflow/1/change/"]
    pages += [f"workflows/task/{pk}/change/" for pk in range(1, 7)]
    assert {page: client.get(f"/admin/{page}").status_code for page in pages} == dict.fromkeys(
        pages, 200
    )
