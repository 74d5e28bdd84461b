import pytest
from django.contrib.auth.models import Group, User
from django.core.management import CommandError

from scheduling.admin.common.pages import url
from scheduling.edits import commit
from scheduling.edits.budgets import SetBudget, stored_budget
from tests.factories import undo
from tests.integration.admin.browsing import words
from tests.integration.spend.conftest import run
from workflows.exceptions import Conflict
from workflows.models import Change, ProjectConfig

SITE_BUDGET = url("workflows_projectconfig_site_budget")


def stored():
    return stored_budget(), *ProjectConfig.objects.values_list("budget", "max_task_cost").get()


@pytest.fixture
def apply(tmp_path):
    def apply(text, *flags):
        (tmp_path / "setup.yaml").write_text(text)
        return run("apply", str(tmp_path / "setup.yaml"), *flags)

    return apply


def test_flags_set_and_remove_them(project):
    assert "a budget of 0.00" in run("project", "shop", "--budget", "0", "--max-task-cost", "2.5")
    run("project", "shop", "--name", "none")
    assert stored() == (None, 0, 2.5)
    run("project", "shop", "--budget", "none")
    assert stored() == (None, None, 2.5)
    assert Change.objects.first().summary == "budget from 0 to none"
    undo(Change.objects.first())
    assert stored() == (None, 0, 2.5)


def test_a_file_sets_and_removes_them(project, apply):
    apply("budget: 2000\nprojects: {shop: {budget: 300, max_task_cost: 0.00001}}")
    dumped = run("dump")
    assert dumped.startswith("budget: 2000\n")
    assert "    budget: 300\n" in dumped
    apply(dumped, "--check")
    apply("projects: {shop: {budget: null}}")
    assert stored() == (2000, None, 0.00001)
    apply("budget: null")
    assert stored() == (None, None, 0.00001)


@pytest.mark.parametrize("amount", ["-1", "nan", "inf", "1e13", "$5", "true"])
def test_what_is_no_amount_is_refused(project, apply, admin_client, amount):
    with pytest.raises(CommandError, match="budget"):
        run("project", "shop", f"--budget={amount}")
    with pytest.raises(CommandError, match=r"line 1, budget"):
        apply(f"budget: {amount}")
    with pytest.raises(CommandError, match=r"line 1, projects\.shop"):
        apply(f"projects: {{shop: {{max_task_cost: {amount}}}}}")
    assert admin_client.post(SITE_BUDGET, {"budget": amount}).context["form"].errors
    assert stored() == (None, None, None)


def test_the_config_page_sets_and_removes_them(project, admin_client):
    path = url("workflows_projectconfig_change", project.pk)

    def save(**typed):
        form = admin_client.get(path).context["form"]
        shown = {field.name: field.value() for field in form if field.value() is not None}
        assert admin_client.post(path, shown | typed).status_code == 302

    save(budget="300", max_task_cost="2.5")
    assert 'name="budget" value="300"' in admin_client.get(path).text
    save(max_task_cost="")
    assert stored() == (None, 300, None)


def test_the_sites_page_saves_and_tells_of_a_save_that_it_missed(project, admin_client):
    saved = admin_client.post(SITE_BUDGET, {"budget": "50", "initial-budget": ""}, follow=True)
    assert "the site's budget from none to 50. Undo" in words(saved)
    stale = admin_client.post(SITE_BUDGET, {"budget": "70", "initial-budget": ""})
    assert "Somebody else changed the budget" in words(stale)
    assert stored_budget() == 50
    admin_client.post(url("workflows_change_undo"), {"ids": Change.objects.first().pk})
    assert stored_budget() is None


def test_undo_leaves_a_later_budget_alone(db):
    [first] = commit(SetBudget(1), actor="test")
    [second] = commit(SetBudget(2), actor="test")
    with pytest.raises(Conflict, match="changed again since"):
        undo(first)
    undo(first, second)
    assert stored_budget() is None


def test_a_viewer_cannot_change_the_sites(project, client):
    viewer = User.objects.create(username="viewer", is_staff=True)
    viewer.groups.add(Group.objects.get(name__icontains="viewer"))
    client.force_login(viewer)
    assert client.post(SITE_BUDGET, {"budget": "1"}).status_code == 403
    assert SITE_BUDGET not in client.get(url("index")).text
