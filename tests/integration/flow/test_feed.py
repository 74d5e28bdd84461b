import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event as Flag

import pytest
from django.db import transaction

from scheduling import jobs
from scheduling.models import Event
from scheduling.readers import feed
from scheduling.tasks.saving import delete_tasks
from tests.factories import add, keys, make_project, on_own_connection, tick


class Reader:
    """Follows the feed by the last id that it saw."""

    def __init__(self, api):
        self.api, self.after = api, 0

    def new(self):
        items = self.api("GET", f"/api/v1/events?after={self.after}&limit=1000").json()["items"]
        if items:
            self.after = items[-1]["id"]
        return [item["task"] for item in items]


def shared_project(api, key):
    project = make_project(key)
    api.token.projects.add(project)
    return project


@contextmanager
def uncommitted(write):
    """Run `write` in another transaction, which commits when the block ends."""
    written, release = Flag(), Flag()

    @transaction.atomic
    def hold():
        write()
        written.set()
        assert release.wait(30)

    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(on_own_connection, hold)
        assert written.wait(30)
        try:
            yield
        finally:
            release.set()
        held.result()


def test_a_token_reads_its_own_projects_events_oldest_first(project, api):
    add(project, "A")
    add(make_project("secret"), "S")
    tick(project)
    add(shared_project(api, "other"), "B")
    items = api("GET", "/api/v1/events").json()["items"]
    assert [(i["project"], i["task"], i["kind"], i["actor"], i["target"]) for i in items] == [
        ("shop", "A", "created", "test", None),
        ("shop", "A", "moved", "tick", "doing"),
        ("other", "B", "created", "test", None),
    ]
    assert api("GET", "/api/v1/events?project=other").json()["items"] == items[2:]
    assert api("GET", "/api/v1/events?project=secret").status_code == 404


def test_pages_end_only_when_the_reader_has_caught_up(project, api, monkeypatch):
    monkeypatch.setattr(feed, "BATCH", 2)
    add(make_project("secret"), *keys(7))
    add(project, "A", "B", "C")
    first = api("GET", "/api/v1/events?limit=2").json()
    second = api("GET", f"/api/v1/events?limit=2&after={first['next']}").json()
    pages = [([item["task"] for item in p["items"]], p["more"]) for p in (first, second)]
    assert pages == [(["A", "B"], True), (["C"], False)]
    third = api("GET", f"/api/v1/events?after={second['next']}").json()
    assert third == {"items": [], "next": second["next"], "more": False}


@pytest.mark.parametrize("query", ["after=-1", "after=x", "after=" + "9" * 30, "limit=1001"])
def test_a_bad_parameter_is_named(api, query):
    response = api("GET", f"/api/v1/events?{query}")
    assert response.status_code == 422
    assert response.json()["error"]["message"].startswith(query.partition("=")[0])


def test_the_sweep_leaves_a_first_reader_no_backlog(project):
    add(project, "A")
    jobs.sweep()
    assert not Event.objects.filter(position=None).exists()


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_an_event_that_commits_after_a_later_one_is_not_missed(project, api):
    other, reader = shared_project(api, "other"), Reader(api)
    with uncommitted(lambda: add(project, "slow")):
        add(other, "quick", "gone")
        assert reader.new() == ["quick", "gone"]
        delete_tasks(other, ["gone"], actor="test")
    assert list(Event.objects.values_list("task__key", flat=True)) == ["slow", "quick"]
    assert reader.new() == ["slow"]
    assert reader.new() == []


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_a_reader_and_a_project_do_not_wait_for_each_other(project, api):
    other, reader = shared_project(api, "other"), Reader(api)
    add(project, "doomed")
    add(other, "A")
    with uncommitted(lambda: delete_tasks(project, ["doomed"], actor="test")):
        assert reader.new() == ["A"]
    add(other, "B")
    with uncommitted(feed.number_events):
        add(other, "C")
    assert reader.new() == ["B", "C"]


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_readers_beside_racing_writers_each_see_every_event_once():
    projects = [make_project(key) for key in "abc"]

    def write(project):
        dice = random.Random(project.key)
        for key in keys(15):
            with transaction.atomic():
                add(project, key)
                time.sleep(dice.uniform(0, 0.03))

    def follow():
        seen, after, done = [], 0, False
        while not done:
            done = all(writer.done() for writer in writers)
            page = feed.read([project.pk for project in projects], after=after, limit=1_000)
            seen += [(item["project"], item["task"]) for item in page.items]
            after = page.next
        return seen

    with ThreadPoolExecutor(5) as pool:
        writers = [pool.submit(on_own_connection, write, project) for project in projects]
        readers = [pool.submit(on_own_connection, follow) for _ in range(2)]
    first, second = (reader.result() for reader in readers)
    assert first == second
    by_project = sorted(first, key=lambda event: event[0])
    assert by_project == [(project, key) for project in "abc" for key in keys(15)]
