"""What a person is shown of the runner's reports."""

from tests.factories import add, approve, configure
from tests.integration.running import files_on
from workflows.models import Column

OVERVIEW = "/admin/"


def page_of(task):
    return f"/admin/workflows/task/{task.pk}/change/"


def test_a_task_with_no_change_says_so_and_leaves_nothing_unmerged(api, admin_client, step):
    task = add(api.project, "A", workflow="starter-agent", column="building")
    step("true")
    assert step("true")["awaiting_approval"]
    assert "This task changed no file" in admin_client.get(page_of(task)).text
    assert "It changed no file" in admin_client.get(OVERVIEW).text
    api("POST", "/tasks/A/move", {"column": "done"})
    assert 'id="unmerged"' not in admin_client.get(page_of(task)).text


def test_a_file_that_is_only_in_the_history_is_named(admin_client, step, task):
    step("touch draft.txt new.txt; git add .; git commit -qm Both; rm draft.txt")
    page = admin_client.get(page_of(task)).text
    assert "not in its diff: <code>draft.txt</code>." in " ".join(page.split())
    assert "changed no file" not in page


def test_the_fix_of_a_broken_base_can_pass_as_the_page_says(api, admin_client, repo, step):
    def approved(key, script):
        task = add(api.project, key, workflow="starter-merge", column="building")
        step(script)
        step("true")
        approve(api.project, key)
        return task

    check = "test -e fix.txt"
    task = approved("A", "touch new.txt")
    assert step(check=check)["approved"]
    assert "1 task held up by the repository or runner" in admin_client.get(OVERVIEW).text
    assert "raise the limit of Merging" in admin_client.get(page_of(task)).text
    api("PATCH", "/tasks/A", {"priority": "low"})
    approved("FIX", "touch fix.txt")
    merging = Column.objects.get(workflow__key="starter-merge", key="merging")
    configure(api.project, column_limits={merging.pk: 2})
    assert [step(check=check)["column"] for _ in range(2)] == ["done", "done"]
    assert files_on(repo) == ["fix.txt", "new.txt", "shared.txt"]
    assert "held up" not in admin_client.get(OVERVIEW).text
