"""Every address of the admin, as a member of one team, with another team's ids.

A new page is walked without being listed here. A new kind of row belongs in `furnish`.
"""

import html
import re
from dataclasses import replace
from functools import cache
from itertools import product
from urllib.parse import urlencode

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.db import connection, transaction
from django.db.models import Max, Q
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from scheduling.admin.common.pages import carry, url
from scheduling.agents.tokens import issue_token
from scheduling.edits import commit
from scheduling.edits.budgets import SetBudget
from scheduling.edits.workflows import starters
from scheduling.models import SchedulerState, StoredForecast, Target, Token
from scheduling.notifications.targets import add_target
from tests.factories import (
    add,
    configure,
    edit,
    make_project,
    save_rules,
    save_workflow,
    select,
    tick,
)
from tests.integration.admin.browsing import Forms, words
from tests.integration.admin.test_every_page import count_queries, everything_stored
from workflows.models import (
    Change,
    Project,
    Submission,
    Task,
    TaskWorkflowSelection,
    Workflow,
)
from workflows.rules import RuleSpec

MARK = "zzsecret"
WRITE = rf'(INSERT|UPDATE|DELETE)(?![A-Z ]+"{Submission._meta.db_table}")'


def furnish(key, team, mark):
    """A project with some of everything. Each text that it owns has the mark."""
    project = make_project(key, name=mark, team=team, viewers=f"{team}-viewers", max_concurrent=9)
    configure(project, actor=mark, budget=50)
    configure(project, actor=mark, repository=f"{mark}/{mark}")
    save_rules(project, [RuleSpec(mark, "starter-kanban", ["tried"], share=50)], actor=mark)
    text = {"title": mark, "description": mark, "labels": [mark]}
    add(project, f"{mark}-paused", paused=True, **text)
    add(project, f"{mark}-blocked", depends_on=[f"{mark}-paused"], files=[mark], **text)
    add(project, f"{mark}-review", column="doing", awaiting_approval=True, **text)
    add(project, f"{mark}-failed", f"{mark}-chosen", paused=True, **text)
    add(project, *(f"{mark}-{n}" for n in range(5)), title=mark)
    add(project, f"{mark}-epic", epic=True, **text)
    edit(project, f"{mark}-chosen", parent=f"{mark}-epic")
    project.tasks.filter(key=f"{mark}-failed").update(failures=3, last_error=mark)
    select(project, [f"{mark}-chosen"], "starter-kanban", actor=mark)
    tick(project)
    issue_token(f"{mark}-team", [], teams=Group.objects.filter(name=team), actor=mark)
    token, secret = issue_token(mark, [project], actor=mark)
    agent = Client(headers={"Authorization": f"Bearer {secret}"})
    claims = f"/api/v1/projects/{key}/claims"
    for report in ({"output": mark, "cost": 7}, None):
        lease = agent.post(claims, {}, "application/json").json()["lease"]
        if report:
            assert (
                agent.post(f"{claims}/{lease}/finish", report, "application/json").status_code
                == 200
            )
    tick(project)
    Token.objects.filter(pk=token.pk).update(last_seen_at=timezone.now().replace(year=2020))
    SchedulerState.objects.filter(project=project).update(error=mark)
    target, _ = add_target(f"json://127.0.0.1/{key}", project, mark)
    Target.objects.filter(pk=target.pk).update(failing_since=timezone.now().replace(year=2020))
    return project


@pytest.fixture
def ours(db):
    save_rules(None, [RuleSpec("half", "starter-kanban", share=50)])
    commit(SetBudget(1_000), actor="test")
    return furnish("shop", "web", "plain")


@pytest.fixture
def theirs(ours):
    project = furnish("their-key", "their-team", MARK)
    # Links between the teams, each way.
    edit(ours, "plain-4", depends_on=[f"their-key/{MARK}-blocked"])
    edit(ours, "plain-chosen", depends_on=[f"their-key/{MARK}-blocked"])
    edit(project, f"{MARK}-4", depends_on=["shop/plain-review"])
    issue_token(f"{MARK}-shared", [ours, project])
    # Changes of the site's, which touch both teams' tasks.
    stored = Workflow.objects.get(key=starters.SIMPLE.key)
    columns = [replace(c, key="queue") if c.key == "todo" else c for c in starters.SIMPLE.columns]
    renamed = replace(starters.SIMPLE, columns=tuple(columns))
    save_workflow(renamed, replacing=stored, destinations={"todo": "queue"})
    save_rules(None, [RuleSpec("half", "starter-kanban", share=90)])
    return project


@pytest.fixture
def member(staff, ours):
    return staff("member", "web")


def routes(patterns=None, prefix=""):
    """Each address of the admin, with `{}` for its arguments, and the model that it is under."""
    for each in patterns or get_resolver().url_patterns:
        route = prefix + re.sub(r"\(\?P<.*\)|<[^>]+>", "{}", str(each.pattern)).strip("^$")
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, route) if each.url_patterns else ()
        elif route.startswith("admin/") and each.name != "logout":
            under = [
                m for m in admin.site._registry if route.split("/")[2:3] == [m._meta.model_name]
            ]
            yield "/" + route, next(iter(under), None)


def ids_of(model, project):
    """Of the project's rows and the site's. The latter are not a team's to change either."""
    if model in (Task, TaskWorkflowSelection):
        return [project.tasks.get(key__endswith=end).pk for end in ("-chosen", "-review")]
    if model is Workflow:
        return [project.config.default_workflow_id]
    if model is None or model._meta.app_label not in ("workflows", "scheduling"):
        return [1]
    rows = model.objects.all()
    if model is Token:
        rows = rows.filter(Q(projects=project) | Q(teams=project.config.team))
    elif model is Change:  # the last of each kind
        kinds = rows.filter(Q(project=project) | Q(project=None)).values("project", "subject")
        return sorted(kinds.annotate(last=Max("pk")).values_list("last", flat=True))
    else:
        rows = rows.filter(**{"pk" if model is Project else "project": project.pk})[:1]
    return list(rows.values_list("pk", flat=True))


def addresses(project):
    task = project.tasks.get(key__endswith="-review")
    for route, model in routes():
        ids = ids_of(model, project)
        if "{}" in route:
            arguments = [*ids, "starter-simple"] if model is Workflow else ids
            paths = [route.replace("{}", str(each)) for each in arguments]
            queries = [{}]
            if model is not Change:
                queries.append({"refresh": "", "number": 1, "to": 2, "format": "json"})
        else:
            paths = [route]
            queries = [{}, {"ids": carry(ids)}, {"q": MARK[:5]}, {"project": project.key}]
            queries += [
                {"team": project.config.team.name},
                {"project": project.pk, "task": task.pk},
            ]
            queries += [{"projects": project.pk}, {"rule": "half", "share": 10}]
        if route.endswith("autocomplete/"):
            source = ("app_label", "model_name", "field_name")
            queries = [
                dict(zip(source, (m._meta.app_label, m._meta.model_name, field.name), strict=True))
                for m in admin.site._registry
                for field in m._meta.get_fields()
                if field.is_relation and field.concrete
            ]
        for path, query in product(paths, queries):
            yield f"{path}?{urlencode(query)}".rstrip("?"), model, ids


def leaks(response, asked=""):
    text = response.content.decode(errors="replace").casefold() + str(response.headers)
    return [
        mark for mark in (MARK, "their-key", "their-team") if mark in text and mark not in asked
    ]


def test_no_answer_to_a_get_tells_of_another_team(member, operator, theirs):
    found, telling = [], 0
    for address, _, _ in addresses(theirs):
        response = member.get(address, follow=True)
        assert response.status_code < 500, address
        found += [(address, mark) for mark in leaks(response, address)]
        if telling < 30 and "?" not in address and leaks(operator.get(address)):
            telling += 1
    assert not found, "\n".join(map(str, found))
    assert telling == 30  # so the walk does come by the places that could tell


def bodies(operator, address, model, ids, project):
    """Forms for this address that carry those ids: made up, and as an Operator is given them."""
    task = project.tasks.get(key__endswith="-review")
    common = {"ids": carry(ids), "post": "yes", "setting": "max_concurrent", "max_concurrent": 5}
    common |= {
        "project": project.pk,
        "projects": project.pk,
        "task": task.pk,
        "version": task.version,
    }
    common |= {"title": "New", "name": "New", "priority": 2, "can_work": "on"}
    for workflow in ("starter-agent", Workflow.objects.get(key="starter-agent").pk):
        yield address, common | {"do": "pause", "workflow": workflow}
    yield address, common | {"do": "pause", "confirm": ""}
    if model and address == url(f"{model._meta.app_label}_{model._meta.model_name}_changelist"):
        for action in admin.site.get_model_admin(model).actions or ():
            name = getattr(action, "__name__", action)
            yield address, {"action": name, "index": 0, "_selected_action": ids, "post": "yes"}
    if model and re.search(r"/\d+/|ids=|project=their|budget|rule/$", address):
        for attrs, values in Forms(operator.get(address).content.decode(errors="replace")).forms:
            action = attrs.get("action") or address
            if attrs.get("method") == "post" and "logout" not in action:
                edits = {
                    k: v for k, v in common.items() if k in ("title", "name", "max_concurrent")
                }
                yield action, values | edits | {"do": "pause", "budget": 1, "_save": ""}


def stored():
    rows = everything_stored() | {model: list(model.objects.values()) for model in (Group, User)}
    del rows[Submission], rows[StoredForecast]  # whoever may look may ask for a forecast
    return rows


def changes(client, address, body, before, *, follow):
    """The answer, and the models whose rows it changed. That is then rolled back."""
    with transaction.atomic():
        with CaptureQueriesContext(connection) as queries:
            response = client.post(address, body, follow=follow)
        now = stored() if any(re.match(WRITE, query["sql"]) for query in queries) else before
        transaction.set_rollback(True)
    connection.queries_log.clear()
    return response, [model.__name__ for model in before if now[model] != before[model]]


def test_no_post_changes_what_is_not_the_teams(member, staff, operator, theirs):
    views_everything = staff("viewer", "web")
    Group.objects.get(name="Viewer").user_set.add(User.objects.get(username="viewer"))
    before, found, tried = stored(), [], 0
    for address, model, ids in addresses(theirs):
        if "?" in address and not re.search(
            r"/\w+/\w+/[\w-]+/[\w-]+/\?ids=|rule/\?project=t", address
        ):
            continue  # the query matters only to a page that carries ids, and to the rules
        for action, body in bodies(operator, address, model, ids, theirs):
            response, changed = changes(member, action, body, before, follow=True)
            found += [(action, each) for each in changed + leaks(response, f"{action} {body}")]
            other, changed = changes(views_everything, action, body, before, follow=False)
            found += [(action, "as a Viewer too", each) for each in changed]
            assert max(response.status_code, other.status_code) < 500
            tried += 1
    assert not found, "\n".join(map(str, found))
    assert tried > 300


def own_pages(project):
    return [path for path, _, _ in addresses(project) if not re.search(r"\?(?!project=shop)", path)]


def what_is_read(page):
    return re.sub(r"\bnow\b|(an?|\d+) (second|minute)s? ago|[\d.,]+ ms\b", "", words(page)).split()


def test_a_members_pages_ignore_another_team_and_take_two_more_queries_at_most(
    member, operator, ours, monkeypatch
):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    pages = {path: member.get(path, follow=True) for path in own_pages(ours)}
    alone = {
        path: what_is_read(page)
        for path, page in pages.items()
        if page.status_code == 200
        and not page.redirect_chain
        and "text/html" in page["Content-Type"]
    }
    assert len(alone) > 50
    furnish("their-key", "their-team", MARK)
    for path, text in alone.items():
        connection.queries_log.clear()
        with CaptureQueriesContext(connection) as queries:
            assert what_is_read(member.get(path)) == text, path
        assert len(queries) <= count_queries(operator, path) + 2, path


@pytest.mark.parametrize("groups", [["web"], ["web-viewers"], ["web", "their-team-viewers"]])
def test_every_link_that_is_shown_can_be_followed(staff, ours, theirs, groups):
    get = cache(staff("somebody").get)
    User.objects.get(username="somebody").groups.set(Group.objects.filter(name__in=groups))
    links = {}
    for path in own_pages(theirs if len(groups) > 1 else ours):
        page = get(path)
        if page.status_code == 200:
            for href in re.findall(r'href="(/admin/[^"#]*)', page.content.decode(errors="replace")):
                links.setdefault(html.unescape(href), path)
    assert len(links) > 50
    assert {link: on for link, on in links.items() if get(link).status_code >= 400} == {}
