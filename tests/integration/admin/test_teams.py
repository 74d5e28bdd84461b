"""What a team can do. `test_team_walk.py` has what it cannot see."""

import re
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.management import call_command
from django.test import Client

from scheduling.admin.common.pages import url
from scheduling.agents.tokens import authenticate
from scheduling.edits import Batch, commit
from scheduling.edits.configs import Configure
from scheduling.edits.rules import SetRules
from scheduling.edits.undo import inverse
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.models import Token
from scheduling.monitoring.unattended import unattended_projects
from scheduling.tasks import flags
from scheduling.teams import visible_to
from tests.factories import COMPLETE, WIP, add, configure, make_project, make_spec, tick
from tests.integration.admin.browsing import confirm, run_action, submit, words
from workflows.models import ProjectConfig, Task
from workflows.selection import SelectionCache

TASKS = url("workflows_task_changelist")


@pytest.fixture
def shop(db):
    return make_project("shop", team="web", viewers="support", budget=300)


@pytest.fixture
def billing(db):
    return make_project("billing", team="payments")


@pytest.fixture
def lead(staff, shop):
    return staff("lead", "web")


def run(*arguments):
    out = StringIO()
    call_command(*arguments, stdout=out)
    return out.getvalue().strip()


def test_the_file_and_the_flags_make_groups_and_take_them_away(db, tmp_path):
    file = tmp_path / "setup.yaml"
    file.write_text("projects:\n  shop: {team: web, viewers: 2026}\n")
    run("apply", str(file))
    assert "team: web" in run("dump")
    assert run("project", "shop", "--team", "none").endswith("in work; viewers 2026")
    file.write_text("projects:\n  shop: {viewers: null}\n")
    run("apply", str(file))
    assert list(ProjectConfig.objects.values_list("team", "viewers")) == [(None, None)]


def test_an_operator_hands_a_project_over_and_takes_that_back(operator, lead, shop):
    config = url("workflows_projectconfig_change", shop.pk)
    saved = confirm(
        operator, submit(operator, operator.get(config), "team", new_team="mobile"), "team"
    )
    assert "team from web to mobile" in words(saved)
    assert lead.get(config).status_code == 403
    undo = re.search(r'href="([^"]*)">Undo', saved.text)[1]
    submit(operator, operator.get(undo), "seen")
    assert lead.get(config).status_code == 200


def test_a_lead_adds_approves_and_selects(lead, shop):
    page = lead.get(url("workflows_task_add", project=shop.pk))
    submit(lead, page, "title", title="New", key="A", workflow="starter-kanban")
    task = add(shop, "B", column="doing", awaiting_approval=True)
    assert "Approved B" in words(submit(lead, lead.get(url("index")), "version", do="approve"))
    page = lead.get(url("workflows_taskworkflowselection_switch", ids=task.pk))
    confirm(lead, submit(lead, page, "workflow", workflow="starter-kanban"), "workflow")
    assert shop.tasks.filter(selection__workflow__key="starter-kanban").count() == 2


def test_a_lead_changes_the_config_but_not_what_is_reserved(lead, shop):
    page = lead.get(url("workflows_projectconfig_change", shop.pk))
    reserved = {"budget": 9_000, "team": "other", "viewers": ""}
    saved = submit(lead, page, "max_concurrent", reserved, max_concurrent=7)
    stored = ProjectConfig.objects.values_list(
        "max_concurrent", "budget", "team__name", "viewers__name"
    )
    assert stored.get() == (7, 300, "web", "support")
    assert ">Undo<" in saved.text


def test_a_lead_cannot_undo_a_budget(lead, shop):
    change = configure(shop, budget=10, max_concurrent=3)
    undo = url("workflows_change_undo", ids=change.pk)
    assert undo not in lead.get(url("workflows_change_changelist")).text
    refused = lead.post(undo)
    assert (refused.status_code, ProjectConfig.objects.get().budget) == (403, 10)
    assert "Go to the overview" in refused.text


def test_commit_refuses_what_goes_beyond_a_team(lead, shop, billing):
    access = visible_to(User.objects.get(), "workflows.change_projectconfig")
    own = Configure("shop", {"max_concurrent": 5})
    for edit in (
        Configure("billing", {"paused": True}),
        Configure("new", create=True),
        Configure("shop", {"viewers": None}),
        SetRules(None, []),
        SaveWorkflow(make_spec("new", doing=WIP, done=COMPLETE)),
        inverse(configure(shop, budget=1)),
    ):
        with pytest.raises(PermissionDenied):
            commit(Batch([own, edit]), actor="lead", within=access)
    assert commit(own, actor="lead", within=access)


def test_an_action_leaves_out_what_is_only_viewed_or_unseen(lead, shop, billing):
    viewed = make_project("blog", viewers="web")
    tasks = [add(project, project.key) for project in (shop, billing, viewed)]
    ids = ",".join(str(task.pk) for task in tasks)
    done = lead.post(url("workflows_task_bulk_act"), {"ids": ids, "do": "pause"}, follow=True)
    assert "Left out: 1 row that you may only view" in words(done)
    run_action(lead, TASKS, "pause", tasks, select_across=1)
    assert list(Task.objects.filter(paused=True)) == [tasks[0]]
    statuses = [
        lead.post(url("workflows_task_act", t.pk), {"do": "pause"}).status_code for t in tasks
    ]
    assert statuses == [302, 404, 403]


def test_a_project_that_is_only_viewed_offers_no_edit(lead, shop):
    viewed = make_project("blog", viewers="web")
    task = add(viewed, "A", column="doing", awaiting_approval=True)
    for path in (
        url("index"),
        url("workflows_task_changelist", project="blog"),
        url("workflows_task_change", task.pk),
        url("workflows_task_change", task.pk, refresh=""),
        url("workflows_project_board", viewed.pk),
        url("workflows_projectconfig_change", viewed.pk),
        url("workflows_rule_changelist", project="blog"),
        url("workflows_rule_changelist"),
    ):
        page = lead.get(path)
        assert page.status_code == 200
        assert not re.search(r'name="(do|_save|action)"', page.text), path


def test_the_overview_is_filtered_by_team_and_so_is_retry_all(operator, lead, shop, billing):
    for project in (shop, billing):
        add(project, f"{project.key}-task", paused=True)
    Task.objects.update(failures=3)
    page = operator.get(url("index", team="payments"))
    assert ("billing-task" in page.text, "shop-task" in page.text) == (True, False)
    submit(operator, page, "select_across")
    assert Task.objects.get(paused=True).project == shop
    assert 'aria-label="Teams"' not in lead.get(url("index")).text


def test_flow_is_filtered_by_team(operator, shop, billing):
    add(shop, "shop-task", column="doing")
    add(billing, "billing-task", column="doing")
    text = operator.get(url("workflows_project_site_flow", team="web")).text
    assert ("billing-task" in text, "shop-task" in text) == (False, True)


def test_a_teams_token_follows_its_projects(shop, billing):
    secret = run("token", "@web", "laptop")
    add(billing, "A", column="doing")
    configure(billing, team="web")
    configure(shop, team="payments")
    assert unattended_projects(SelectionCache())
    agent = Client(headers={"Authorization": f"Bearer {secret}"})
    assert [each["key"] for each in agent.get("/api/v1/projects").json()["items"]] == ["billing"]
    assert not unattended_projects(SelectionCache())
    assert agent.post("/api/v1/claims", {}, "application/json").json()["task"]["key"] == "A"
    configure(billing, team=None)
    assert authenticate(secret).projects == {}


def test_a_members_token_reaches_no_further_than_they_do(operator, lead, shop, billing):
    blog = make_project("blog", team="web")
    page = lead.get(url("scheduling_token_add"))
    assert "tb_" not in submit(lead, page, "name", name="bot", projects=[billing.pk]).text
    shown = submit(lead, page, "name", name="bot", projects=[shop.pk, blog.pk])
    secret = re.search(r'id="secret">([^<]+)', shown.text)[1]
    page = operator.get(url("scheduling_token_change", Token.objects.get().pk))
    assert "no further than lead" in words(submit(operator, page, "name", projects=[billing.pk]))
    configure(blog, team="payments")
    assert list(authenticate(secret).projects) == ["shop"]
    User.objects.filter(username="lead").update(is_active=False)
    assert authenticate(secret) is None
    User.objects.filter(username="lead").update(is_active=True)
    User.objects.get(username="lead").groups.clear()
    assert authenticate(secret) is None


def test_the_backend_answers_for_a_row_alone(lead, shop, billing):
    user = User.objects.get()
    rows = [add(shop, "A"), shop, add(billing, "A"), None]
    assert [user.has_perm("workflows.change_task", row) for row in rows] == [
        True,
        True,
        False,
        False,
    ]
    assert "workflows.delete_project" not in user.get_all_permissions(shop) != set()


def test_a_member_cannot_widen_a_token_that_would_outlast_them(lead, shop):
    blog, wiki = make_project("blog", team="web"), make_project("wiki", team="web")
    secret = run("token", "shop,wiki", "bot")
    page = lead.get(url("scheduling_token_change", Token.objects.get().pk))
    refused = submit(lead, page, "name", projects=[shop.pk, wiki.pk, blog.pk])
    assert "an operator of the whole site can add" in words(refused)
    submit(lead, page, "name", projects=[shop.pk])
    assert list(authenticate(secret).projects) == ["shop"]


def test_each_project_of_a_teams_token_has_its_change(lead, staff, shop):
    blog = make_project("blog", team="web")
    run("token", "@web", "laptop", "--can", "read")
    page = lead.get(url("scheduling_token_add"))
    submit(lead, page, "name", name="bot", projects=[shop.pk, blog.pk])
    changes = url("workflows_change_changelist")
    told = words(lead.get(changes))
    assert (told.count('Made the token "laptop"'), told.count('Made the token "bot"')) == (2, 2)
    assert "blog" not in words(staff("helper", "support").get(changes))


def test_a_new_token_is_shown_with_what_it_can_be_used_for(lead, shop):
    page = lead.get(url("scheduling_token_add"))
    assert "Save and" not in page.text  # either would only show the secret
    scopes = {"can_work": None, "can_write": None, "can_approve": None}
    shown = words(submit(lead, page, "name", scopes, name="eyes", projects=[shop.pk]))
    assert ("tickboard task list" in shown, "tickboard agent" in shown) == (True, False)


def test_a_task_that_was_just_approved_is_no_root_blocker(lead, shop):
    add(shop, "A", column="doing", awaiting_approval=True)
    add(shop, "B", depends_on=["A"])
    tick(shop)
    page = lead.get(url("index"))
    assert "1 task holding up others" in words(page)
    flags.approve(shop, ["A"], actor="lead")
    assert "holding up others" not in words(lead.get(url("index")))
