"""An import starts no work that the tracker does not want yet."""

import json

import pytest

from scheduling.agents.tokens import issue_token
from scheduling.models import Scope
from scheduling.tasks import flags
from scheduling.tasks.saving import delete_tasks
from tests.factories import add, columns, configure, describe, drain, edit, make_project, waiting
from tests.integration.trackers.helpers import bring, column
from workflows import limits

pytestmark = pytest.mark.usefixtures("roomy")


@pytest.fixture
def roomy(project):
    configure(project, max_concurrent=50)


def issue(number, repository="web", labels=("ready",), blocked_by=(), **fields):
    return {
        "number": number,
        "title": f"Issue {number}",
        "state": "OPEN",
        "url": f"https://github.com/acme/{repository}/issues/{number}",
        "labels": [{"name": label} for label in labels],
        "blockedBy": {"nodes": list(blocked_by), "totalCount": len(blocked_by)},
    } | fields


def started(project):
    drain()
    return {key for key, column in columns(project).items() if column == "doing"}


def why(project, key):
    return ". ".join(wait["text"] for wait in describe(project, key)["waiting"])


def test_nothing_starts_that_beads_would_not_call_ready(project, tmp_path):
    def bead(key, *links, **fields):
        dependencies = [{"type": kind, "depends_on_id": other} for kind, other in links]
        return json.dumps({"id": key, "title": key, "dependencies": dependencies} | fields)

    beads = [
        bead("ready"),
        bead("blocked-epic", ("blocks", "ready")),
        bead("deferred-epic", status="deferred"),
        bead("a", ("parent-child", "blocked-epic")),
        bead("b", ("parent-child", "deferred-epic")),
        bead("c", ("waits-for", "ready")),
        bead("d", ("conditional-blocks", "ready")),
        bead("e", status="blocked"),
        bead("f", issue_type="milestone"),
        bead("gate", issue_type="gate", status="open"),
        bead("g", ("blocks", "gate")),
    ]
    bring(tmp_path, "b.jsonl", "\n".join(beads))
    assert started(project) == {"ready"}
    assert why(project, "d") == "Paused: Beads wants it done only if ready fails"


def test_what_linear_archived_is_left_out_or_cancelled(project, tmp_path):
    header = "ID,Title,Status,Archived\n"
    bring(tmp_path, "l.csv", header + "L-1,a,Backlog,\nL-2,b,Backlog,2026-01-01")
    bring(tmp_path, "l.csv", header + "L-1,a,Backlog,2026-01-01")
    assert list(columns(project)) == ["L-1"]
    assert describe(project, "L-1")["cancelled"]["note"] == "its tracker now has it as archived"


def test_the_label_is_remembered_and_can_be_changed_or_forgotten(project, tmp_path):
    issues = [issue(1), issue(2, labels=["next"]), issue(3, labels=[])]
    for flags_given, count in [(["--label=ready"], 1), ([], 1), (["--label=next"], 2), ([], 2)]:
        bring(tmp_path, "gh.json", issues, *flags_given)
        assert project.tasks.filter(paused=False).count() == count
    bring(tmp_path, "gh.json", issues, "--forget")
    assert "Remembered" not in bring(tmp_path, "gh.json", issues)
    assert project.tasks.count() == 3


def test_a_task_is_paused_while_its_issue_lacks_the_label(project, tmp_path):
    bring(tmp_path, "gh.json", [issue(1)], "--label", "ready")
    for _ in range(2):
        bring(tmp_path, "gh.json", [issue(1, labels=[])])
        assert started(project) == set()
    assert why(project, "1") == 'Paused: its issue no longer has the label "ready"'
    bring(tmp_path, "gh.json", [issue(1)])
    assert started(project) == {"1"}


@pytest.mark.parametrize("way_out", ["closed", "closed alone", "labelled", "removed"])
def test_an_open_blocker_without_the_label_holds_a_task(project, tmp_path, way_out):
    def export(**fields):
        blocker = issue(2, **{"labels": []} | fields)
        return [issue(1, blocked_by=[blocker]), blocker]

    bring(tmp_path, "gh.json", export(), "--label", "ready")
    assert started(project) == set()
    assert why(project, "1") == "Depends on an open issue that was not imported: 2"
    if way_out == "removed":
        edit(project, "1", unplaced_links=[])
    later = {
        "closed": export(state="CLOSED"),
        "closed alone": export(state="CLOSED")[1:],
        "labelled": export(labels=["ready"])[1:],
        "removed": export(),
    }
    bring(tmp_path, "gh.json", later[way_out])
    assert started(project) == ({"2"} if way_out == "labelled" else {"1"})


def test_blockers_that_gh_did_not_list_hold_a_task(project, tmp_path):
    listed = {"nodes": [issue(2, state="CLOSED")], "totalCount": 51}
    bring(tmp_path, "gh.json", [issue(1, blockedBy=listed)])
    assert "more blockers than gh lists" in why(project, "1")


@pytest.mark.parametrize("rows", [1, 2])
def test_a_deleted_task_comes_back_with_its_links(project, tmp_path, rows):
    issues = [issue(1), issue(2, blocked_by=[issue(1)])]
    bring(tmp_path, "gh.json", issues)
    delete_tasks(project, ["1"], actor="lead")
    assert started(project) == {"2"}
    bring(tmp_path, "gh.json", issues[:rows])
    assert (started(project), describe(project, "2")["unplaced_links"]) == ({"1"}, [])


def test_an_issue_that_jira_moves_stays_one_task(project, tmp_path):
    for key in ("TRIAGE-7", "WEB-112", "WEB-112"):
        bring(tmp_path, "j.csv", f"Issue key,Issue id,Summary,Status\n{key},10007,In {key},Open")
    assert column(project, "title") == {"TRIAGE-7": "In WEB-112"}


def test_a_mapping_is_for_its_own_status_alone(project, tmp_path):
    rows = "Issue key,Summary,Status,Status Category\nA,a,To Do,To Do\nB,b,Backlog,To Do\n"
    bring(tmp_path, "j.csv", rows + "C,c,In Review,In Progress", "--status", "To Do=deferred")
    assert started(project) == {"B"}
    assert why(project, "C").startswith('Paused: its tracker has it as "In Review"')
    bring(tmp_path, "j.csv", rows, "--forget")
    assert started(project) == {"A", "B"}


@pytest.mark.parametrize("by_a_person", [False, True])
def test_an_import_lifts_only_the_pause_that_an_earlier_one_gave_an_epic(
    project, tmp_path, by_a_person
):
    add(project, "1", paused=not by_a_person)
    project.tasks.update(tracker="github", tracker_id="1", tracker_state="deferred")
    if by_a_person:
        flags.pause(project, ["1"], actor="lead")
    bring(tmp_path, "gh.json", [issue(1), issue(2, parent=issue(1))])
    assert started(project) == (set() if by_a_person else {"2"})


def test_an_epic_waits_for_the_open_children_that_are_not_here(project, tmp_path):
    def export(state):
        children = [issue(2, state="CLOSED"), issue(3, labels=[], state=state)]
        return [issue(1), *(child | {"parent": issue(1)} for child in children)]

    bring(tmp_path, "gh.json", export("OPEN"), "--label", "ready")
    assert why(project, "1") == "Its tracker has open children that were not imported: 3"
    bring(tmp_path, "gh.json", export("CLOSED"))
    drain()
    assert columns(project)["1"] == "done"
    bring(tmp_path, "gh.json", [*export("CLOSED"), issue(4, parent=issue(1))])
    assert (started(project), waiting(project, "1")) == ({"4"}, {"children": ["4"]})


@pytest.mark.parametrize("order", [("shop", "api"), ("api", "shop")])
def test_two_repositories_are_imported_in_either_order_and_built_in_the_right_one(api, order):
    other = make_project("api")
    _, api.secret = issue_token("both", [api.project, other])
    endpoint, epic = issue(1, "api"), issue(1)
    children = [
        issue(2, parent=epic, blocked_by=[endpoint]),
        issue(3, parent=epic, blocked_by=[issue(2)]),
    ]
    exports = {"shop": [epic, *children], "api": [endpoint]}
    for key in order * 2:
        answer = api("POST", f"/api/v1/projects/{key}/imports?name=gh.json", exports[key])
        assert started(api.project) == set()
    assert answer.json()["summary"][0].startswith("0 created, 0 updated")
    built = []
    while (response := api("POST", "/api/v1/claims")).status_code == 200:
        claim = response.json()
        built.append(f"{claim['project']}/{claim['task']['key']}")
        api("POST", f"/api/v1/projects/{claim['project']}/claims/{claim['lease']}/finish")
        drain()
    assert built == ["api/1", "shop/2", "shop/3"]
    assert set(columns(api.project).values()) == {"done"}


@pytest.mark.parametrize("team", ["theirs", "ours"])
def test_an_import_looks_only_in_projects_of_its_token_or_team(api, team):
    other = make_project("api")
    configure(api.project, team="ours")
    configure(other, team=team)
    add(other, "9")
    other.tasks.update(tracker="github", tracker_id="9", tracker_url=issue(9, "api")["url"])
    api("POST", "/imports", [issue(1, blocked_by=[issue(9, "api")])])
    task = describe(api.project, "1")
    expected = (["api/9"], []) if team == "ours" else ([], ["acme/api#9"])
    assert (task["depends_on"], task["unplaced_links"]) == expected


def test_the_route_takes_all_rows_or_none_and_knows_its_limits(api, monkeypatch):
    def refusal(query, body):
        return api("POST", f"/imports?name=a.csv{query}", body).json()["error"]["message"]

    assert "a.csv row 3" in refusal("", "key,title\nA,a\nB,")
    assert 'no parameter "dryrun"' in refusal("&dryrun=1", "key,title\nA,a")
    assert api("POST", "/imports?dry_run=1", "key,title\nA,a").json()["created"] == ["A"]
    _, api.secret = issue_token("writer", [api.project], [Scope.WRITE])
    assert 'needs the scope "approve"' in refusal("", "key,title,column\nA,a,done")
    assert not api.project.tasks.exists()
    monkeypatch.setattr(limits, "BODY_BYTES", 5)
    assert api("POST", "/imports", "key,title\nA,a").status_code == 200
    monkeypatch.setattr(limits, "FILE_BYTES", 5)
    assert api("POST", "/imports", "key,title\nA,a").status_code == 413
