import pytest

from tests.factories import tick
from workflows.models import Project, Task
from workflows.rules import read_requirements

pytestmark = pytest.mark.usefixtures("upgraded")


def test_each_branch_tells_what_has_become_of_its_code():
    states = Task.objects.filter(project__key="code").values_list("key", "code_state")
    assert dict(states) == {key: key for key in ("built", "unmerged", "merged", "empty")}


def test_a_requirement_that_matched_earlier_still_holds_and_an_approval_stands():
    tick(Project.objects.get(key="code"))
    task = Task.objects.get(key="unmerged")
    assert [each.identity for each in read_requirements(task.required)] == [(True, "schema")]
    assert task.approved
