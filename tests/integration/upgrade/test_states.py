import pytest
from django.contrib.auth.models import Permission
from django.db import IntegrityError, transaction

from scheduling.models import SchedulerState
from scheduling.readers.attention import tasks_needing_a_person
from tests.integration.upgrade.conftest import IMPOSSIBLE
from workflows.models import Task

pytestmark = pytest.mark.usefixtures("upgraded")

FLAGS = {flag for flags in IMPOSSIBLE.values() for flag in flags}


def test_a_state_that_the_schema_refuses_is_mended():
    tasks = Task.objects.filter(project__key="states")
    assert {task.key: {flag for flag in FLAGS if getattr(task, flag)} for task in tasks} == {
        "ASKED": set(),
        "APPROVED-ASKED": {"approved"},
        "PLANNING": {"cleared"},
        "SHELVED": {"finished", "once_finished"},
        "DELAYED": {"deferred_no_agent"},
    }


@pytest.mark.parametrize("key", sorted(IMPOSSIBLE.keys() - {"APPROVED-ASKED"}))  # for approvers
def test_it_cannot_be_stored_again(key):
    with pytest.raises(IntegrityError, match="task_"), transaction.atomic():
        Task.objects.filter(key=key).update(**IMPOSSIBLE[key])


def test_renamed_models_keep_their_rows_and_permissions():
    assert SchedulerState.objects.get(project__key="states").queue_tail == "rehoming"
    assert not Permission.objects.filter(codename__endswith="_pulse").exists()
    assert Permission.objects.filter(codename="view_schedulerstate").count() == 1


def test_the_old_tasks_that_need_a_person_are_found():
    needs = tasks_needing_a_person().filter(project__key="shop").values_list("key", "need")
    assert dict(needs) == {"REVIEWED": "approval", "SWITCHED": "paused"}
