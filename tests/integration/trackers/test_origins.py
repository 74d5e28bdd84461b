"""A task knows which issue it is, and takes only what has changed in it."""

import json

import pytest
from django.core.management import CommandError

from scheduling.agents.work import describe_work
from tests.factories import add, columns, edit, make_project
from tests.integration.trackers.helpers import bring, column, run, tasks
from workflows.selection import SelectionCache

pytestmark = pytest.mark.usefixtures("project")


def issue(number, **fields):
    url = f"https://github.com/example/shop/issues/{number}"
    return {"number": number, "title": f"Issue {number}", "state": "OPEN", "url": url} | fields


def test_an_issue_whose_number_is_a_key_here_is_another_task(project, tmp_path):
    bring(tmp_path, "gh.json", [issue(7)])
    add(project, "8", column="done")
    issues = [issue(7, blockedBy={"nodes": [issue(8)], "totalCount": 1}), issue(8)]
    assert "8 is task gh-8" in bring(tmp_path, "gh.json", issues)
    assert column(project, "state") == {"7": "new", "8": "finished", "gh-8": "new"}
    assert (tasks(project)["8"]["title"], tasks(project)["7"]["depends_on"]) == ("Task 8", ["gh-8"])
    assert bring(tmp_path, "gh.json", issues).startswith("0 created, 0 updated")
    work = [describe_work(task, SelectionCache()) for task in project.tasks.order_by("id")]
    assert [each["github_issue"] for each in work] == [7, None, 8]


def test_a_prefixed_key_that_is_taken_too_and_another_trackers_id(project, tmp_path):
    bring(tmp_path, "b.jsonl", '{"id": "8", "title": "Issue 8"}\n{"id": "gh-8", "title": "b"}')
    bring(tmp_path, "gh.json", [issue(8)])
    assert list(tasks(project)) == ["8", "gh-8", "gh2-8"]


def test_an_issue_is_known_after_a_task_file_has_carried_it(tmp_path):
    issues = [issue(1, createdAt="2026-01-01T10:00:00Z")]
    bring(tmp_path, "gh.json", issues)
    run("export_tasks", "shop", tmp_path / "shop.csv")
    make_project("copy")
    run("import_tasks", "copy", tmp_path / "shop.csv")
    assert run("import_tasks", "copy", tmp_path / "gh.json").startswith("0 created")


def test_another_repositorys_issues_are_refused_and_its_links_dropped(project, tmp_path):
    other = issue(1, url="https://github.com/example/api/issues/1")
    issues = [issue(1, createdAt="2026-01-01T10:00:00Z"), issue(2, blockedBy={"nodes": [other]})]
    assert "2 depends on example/api#1" in bring(tmp_path, "gh.json", issues)
    with pytest.raises(CommandError, match="another repository"):
        bring(tmp_path, "gh.json", [other | {"createdAt": "2026-02-02T10:00:00Z"}])


def test_only_the_fields_that_changed_in_the_tracker_are_applied(project, tmp_path):
    def export(row):
        bring(tmp_path, "j.csv", "Issue key,Summary,Description,Priority\nA," + row)
        return [tasks(project)["A"][name] for name in ("title", "description", "priority")]

    export("a,text,Low")
    edit(project, "A", title="Ours", description="More", priority="urgent")
    assert export("a,text,Low") == ["Ours", "More", "urgent"]
    assert export("a,,High") == ["Ours", "", "high"]


def test_an_issue_that_is_open_again_is_reopened(project, tmp_path):
    bring(tmp_path, "gh.json", [issue(1, state="CLOSED"), issue(2)])
    edit(project, "2", column="done")
    said = bring(tmp_path, "gh.json", [issue(1), issue(2)])
    assert columns(project) == {"1": "todo", "2": "done"}
    assert "Reopened: 1\n" in said
    assert "changed here" not in said


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gh.json", [issue(1), issue(2, parent=issue(1))]),
        ("l.csv", "ID,Title,Status,Parent issue\n1,a,Todo,\n2,b,Todo,1"),
        (
            "b.json",
            [
                {"id": "1", "title": "a"},
                {
                    "id": "2",
                    "title": "b",
                    "dependencies": [{"depends_on_id": "1", "type": "parent-child"}],
                },
            ],
        ),
    ],
)
def test_each_tracker_names_a_parent(project, tmp_path, name, content):
    bring(tmp_path, name, content)
    rows = project.tasks.order_by("key").values_list("epic", "parent__key", "paused")
    assert list(rows) == [(True, None, False), (False, "1", False)]


def test_beads_own_affairs_are_left_out_and_what_is_deferred_is_paused(project, tmp_path):
    records = [
        {"ephemeral": True},
        {"is_template": True},
        {"issue_type": "gate"},
        {"issue_type": "gate"},
        {"pinned": True},
        {"defer_until": "2999-01-01T00:00:00Z"},
        {
            "defer_until": "2001-01-01T00:00:00Z",
            "design": "Small.",
            "acceptance_criteria": "Works.",
        },
    ]
    lines = [{"id": f"b{n}", "title": "t", "status": "open"} | r for n, r in enumerate(records)]
    said = bring(tmp_path, "b.jsonl", "\n".join(map(json.dumps, lines)))
    assert column(project, "state") == {"b4": "paused", "b5": "paused", "b6": "new"}
    assert "Left out: 1 ephemeral, 1 template, 2 gate" in said
    specified = "## Design\n\nSmall.\n\n## Acceptance criteria\n\nWorks."
    assert column(project, "description")["b6"] == specified


def test_fusions_prompt_stays_in_the_description_when_a_file_lacks_it(project, tmp_path):
    task = {"id": "FN-1", "description": "Pay.", "column": "todo"}
    for more in ({}, {"prompt": "# Steps"}, {}):
        bring(tmp_path, "f.json", [task | more])
    assert column(project, "description") == {"FN-1": "Pay.\n\n# Steps"}


def test_labels_choose_the_new_issues_and_their_priority(project, tmp_path):
    def export(*labels):
        return [issue(n, labels=[{"name": x} for x in each]) for n, each in enumerate(labels, 1)]

    flags = ["--label=Ready", "--priority-label=P0=urgent", "--priority-label=P3=low"]
    said = bring(tmp_path, "gh.json", export(["ready", "p3", "p0"], ["wontfix"]), *flags)
    assert column(project, "priority") == {"1": "urgent"}
    assert "1 without the label" in said
    bring(tmp_path, "gh.json", export([], ["ready", "P3"]), "--label=ready")
    assert column(project, "priority") == {"1": "normal", "2": "low"}


def test_choices_are_remembered_for_their_source_but_not_from_a_dry_run(project, tmp_path):
    content = "Nr,Name,Status\nA,a,Fertig"
    flags = ["--column=Nr=key", "--column=Name=title", "--status=Fertig=finished"]
    bring(tmp_path, "de.csv", content, *flags, "--dry-run")
    with pytest.raises(CommandError, match="no header"):
        bring(tmp_path, "de.csv", content)
    bring(tmp_path, "de.csv", content, *flags)
    assert 'status "fertig" as finished' in bring(tmp_path, "de.csv", content + "\nB,b,Fertig")
    assert column(project, "state") == {"A": "finished", "B": "finished"}
    with pytest.raises(CommandError, match='no status "Fertig"'):
        bring(tmp_path, "l.csv", "ID,Title,Status\nL,l,Fertig")


def test_a_task_whose_record_is_now_left_out_is_paused_once(project, tmp_path):
    def export(*records):
        lines = [{"id": f"b{n}", "title": "t", "status": "open"} | r for n, r in enumerate(records)]
        bring(tmp_path, "b.jsonl", "\n".join(map(json.dumps, lines)))
        return list(column(project, "state").values())

    export({}, {}, {"status": "closed"})
    add(project, "b3")  # one of ours
    later = [{"ephemeral": True}, *[{"status": "tombstone"}] * 3]
    assert export(*later) == ["paused", "paused", "finished", "new"]
    edit(project, "b0", paused=False)
    assert export(*later) == ["new", "paused", "finished", "new"]


def test_a_link_to_an_issue_without_the_label_is_not_said_to_be_missing_from_the_file(tmp_path):
    issues = [issue(1, labels=[{"name": "ready"}], blockedBy={"nodes": [issue(2)]}), issue(2)]
    said = bring(tmp_path, "gh.json", issues, "--label", "ready")
    assert "until the other issue is imported: issue 1 depends on 2" in said
