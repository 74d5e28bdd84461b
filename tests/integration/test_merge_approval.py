"""Which merge stands for approval, and what a task says when GitHub is no help."""

import ssl
import subprocess
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from scheduling.agents.pull_requests import check_all
from scheduling.readers import github as asking
from scheduling.tasks import flags, moves
from tests.factories import (
    COMPLETE,
    REVIEW,
    WIP,
    add,
    columns,
    describe,
    drain,
    edit,
    make_workflow,
    seeing,
)
from tests.fake_github import fake_github
from workflows.models import ProjectConfig
from workflows.traits import trait

URL, PULL = "https://github.com/acme/shop/pull/7", "/repos/acme/shop/pulls/7"


@pytest.fixture
def github(settings):
    with fake_github() as server:
        settings.GITHUB_API_URL, settings.GITHUB_TOKEN = server.url, "hush"
        yield server


@pytest.fixture
def reported(api):
    """A, built and reviewed by an agent that named a pull request."""
    add(api.project, "A", workflow="starter-agent", column="building")
    api.end(api.claim(), pr_url=URL)
    api.end(api.claim())
    return api.project


def merged(days_ago=0, **more):
    at = timezone.now() - timedelta(days=days_ago)
    return 200, {}, {"state": "closed", "merged": True, "merged_at": f"{at:%FT%TZ}"} | more


def sweep(project):
    check_all()
    drain()
    return columns(project)["A"]


def said(project, key="A"):
    waits = describe(project, key)["waiting"]
    return next(wait["text"] for wait in waits if wait["reason"] == "pull-request")


@pytest.mark.parametrize(
    ("days_ago", "repository", "objection"),
    [(30, "", "before its work began"), (0, "acme/other", "in acme/shop, not in acme/other")],
)
def test_any_other_merge_is_for_a_person_to_judge(
    reported, github, days_ago, repository, objection
):
    ProjectConfig.objects.update(repository=repository)
    flags.approve(reported, ["A"], actor="test")
    github.forced[PULL] = merged(days_ago)
    assert [sweep(reported), sweep(reported), len(github.requests)] == ["review", "review", 1]
    assert objection in said(reported)
    flags.approve(reported, ["A"], actor="test")
    assert sweep(reported) == "done"


@pytest.mark.parametrize(
    ("head", "base", "objection"),
    [
        ("work/a", "feature", "into feature, not main"),
        ("other", "main", "merged other, not work/a"),
    ],
)
def test_only_the_tasks_branch_merged_into_the_base_approves(api, github, head, base, objection):
    add(api.project, "A", workflow="starter-agent", column="building")
    api.end(api.claim(), pr_url=URL, branch="work/a", commit="c1")
    api.end(api.claim())
    into = {"ref": base, "repo": {"default_branch": "main"}}
    github.forced[PULL] = merged(head={"ref": head}, base=into)
    assert sweep(api.project) == "review"
    assert objection in said(api.project)


def test_a_later_merge_in_the_projects_repository_approves(reported, github):
    ProjectConfig.objects.update(repository="Acme/Shop")
    github.forced[PULL] = merged()
    assert sweep(reported) == "done"


def test_a_merge_from_before_a_task_was_reopened_does_not(api, reported, github):
    moves.move(reported, ["A"], "done", actor="test")
    reported.tasks.get().events.update(at=F("at") - timedelta(days=2))
    moves.move(reported, ["A"], "building", actor="test")
    api.end(api.claim(), pr_url=URL)
    github.forced[PULL] = merged(1)
    assert sweep(reported) == "review"


def test_an_imported_row_keeps_its_word_until_another_link_replaces_it(project, github):
    add(project, "A", "B", workflow="starter-agent", column="review", pr_url=URL)
    edit(project, "B", pr_url=URL + "/files")
    github.forced[PULL] = merged(30)
    sweep(project)
    assert columns(project) == {"A": "done", "B": "review"}


@pytest.mark.parametrize(
    ("api_url", "hosts"),
    [
        ("", ["github.com", "www.github.com"]),
        ("https://git.example/api/v3", ["git.example"]),
        ("https://api.acme.example", ["acme.example"]),
        ("http://127.0.0.1:9/api/v3", ["127.0.0.1"]),
    ],
)
def test_only_links_of_the_configured_host_count(settings, api_url, hosts):
    settings.GITHUB_API_URL, settings.GITHUB_TOKEN = api_url, "hush"
    every = ["github.com", "www.github.com", "git.example", "acme.example", "127.0.0.1"]
    assert [host for host in every if asking.locate(f"https://{host}/a/b/pull/1")] == hosts


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((404, {}, {}), "cannot see it (404)"),
        ((403, {"X-GitHub-SSO": "required"}, {"message": "SAML, hush"}), "403: SAML, GITHUB_TOKEN"),
    ],
)
def test_a_lasting_error_is_shown_and_asked_about_ever_less(reported, github, answer, cause):
    github.forced[PULL] = answer
    asked = []
    for _ in range(8):
        check_all()
        asked.append(len(github.requests))
        reported.tasks.update(pr_checked_at=F("pr_checked_at") - timedelta(minutes=1))
    assert (asked, cause in said(reported)) == ([1, 1, 2, 2, 2, 2, 3, 3], True)


def test_a_corrected_link_does_not_inherit_the_wait_of_the_wrong_one(reported, github):
    github.forced[PULL] = (404, {}, {})
    check_all()
    edit(reported, "A", pr_url=URL + "0")
    assert (reported.tasks.get().pr_failures, "404" in said(reported)) == (0, False)


def test_a_move_is_followed_once(reported, github):
    new = "https://github.com/acme/store/pull/7"
    github.forced[PULL] = (301, {"Location": f"{github.url}/repositories/1/pulls/7"}, {})
    github.forced["/repositories/1/pulls/7"] = (200, {}, {"state": "open", "html_url": new})
    github.pulls["/repos/acme/store/pulls/7"] = "closed"
    check_all()
    assert "(open; checked" in said(reported)
    check_all()
    assert "closed" in said(reported)
    assert (reported.tasks.get().pr_url, len(github.requests)) == (new, 4)  # one is for reviews


def test_a_private_authority_is_named_as_the_cause_and_can_be_trusted(
    reported, settings, tmp_path, monkeypatch
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    add(reported, "B", workflow="starter-agent", column="review", pr_url=URL)
    with fake_github(tls) as github:
        settings.GITHUB_API_URL, github.forced[PULL] = github.url, merged()
        check_all()
        assert all("SSL_CERT_FILE" in said(reported, each) for each in "AB")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert sweep(reported) == "review"
        reported.tasks.update(pr_checked_at=None)
        assert sweep(reported) == "done"


def test_a_merge_of_an_earlier_commit_approves_no_later_one(api, github):
    add(api.project, "A", workflow="starter-agent", column="building")
    commits = [{"sha": "c2", "subject": "More"}, {"sha": "c1", "subject": "First"}]
    api.end(api.claim(), pr_url=URL, branch="work/a", commits=commits)
    api.end(api.claim())
    github.forced[PULL] = merged(head={"ref": "work/a", "sha": "c1"})
    assert sweep(api.project) == "review"
    assert "merged c1, not its latest commit c2" in said(api.project)


def test_a_commit_after_the_merge_is_for_a_person_to_judge(api, github):
    make_workflow("own", doing=WIP, check=trait("merge"), fixing=WIP, review=REVIEW, done=COMPLETE)
    add(api.project, "A", workflow="own", column="fixing", pr_url=URL)
    claim = api.claim()
    github.forced[PULL] = merged()
    assert sweep(api.project) == "fixing"
    api.end(claim, pr_url=URL, commit="c2")
    assert sweep(api.project) == "review"
    flags.clear(api.project, ["A"], actor="lead", approver=seeing(api.project))
    assert sweep(api.project) == "done"


@pytest.mark.parametrize(
    ("compared", "column", "state"),
    [
        ((200, {}, {"status": "ahead"}), "done", "merged"),
        ((200, {}, {"status": "diverged"}), "review", "unrelated"),
        ((404, {}, {}), "review", "unrelated"),
        ((502, {}, {}), "review", ""),
    ],
)
def test_a_merged_head_counts_only_if_it_descends_from_the_reported_commit(
    api, github, compared, column, state
):
    ours, head = "a" * 40, "b" * 40
    add(api.project, "A", workflow="starter-agent", column="building")
    api.end(api.claim(), pr_url=URL, commit=ours)
    api.end(api.claim())
    github.forced[PULL] = merged(head={"sha": head})
    github.forced[f"/repos/acme/shop/compare/{ours}...{head}?per_page=1"] = compared
    assert (sweep(api.project), api.project.tasks.get().pr_state) == (column, state)
