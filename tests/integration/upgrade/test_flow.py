import pytest
from django.contrib.auth.models import User

from scheduling.admin.common.pages import url
from scheduling.flow.summaries import summarise_journeys
from scheduling.models import Enrolment, Event, JourneySummary, Trial
from scheduling.tasks import moves
from tests.factories import add, configure
from tests.integration.admin.browsing import words
from tests.integration.flow.conftest import flow
from tests.integration.upgrade.conftest import SECRET
from workflows.models import Project, Workflow


def test_old_history_counts_where_it_can_and_is_marked(upgraded, client):
    events = Event.objects.filter(task__key="DONE")
    started, finished = events.filter(target="building").first(), events.get(target="done")
    [group] = flow("shop")
    assert group["workflow"] == "starter-agent"
    assert (group["finished"], group["send_backs"], group["before_upgrade"]) == (1, 1, 1)
    cycle = (finished.at - started.at).total_seconds()
    assert group["cycle_seconds"]["median"] == pytest.approx(cycle, abs=0.002)
    assert group["work_seconds"]["median"] > 0

    shop = Project.objects.get(key="shop")
    # It was imported into review, so its start is not known.
    moves.move(shop, ["REVIEWED"], "done", actor="test")
    groups = flow("shop", "--by", "revision")
    assert [(g["revision"], g["timed"], g["before_upgrade"]) for g in groups] == [
        (None, 1, 1),
        (1, 0, 1),
    ]
    client.force_login(User.objects.get(username="viewer"))
    page = words(client.get(url("workflows_project_flow", shop.pk, by="revision")))
    assert "From before the upgrade: 2 tasks" in page
    assert "revision not recorded" in page


def test_the_sweep_leaves_the_figures_of_old_history_as_they_are(upgraded):
    before = flow("shop")
    summarise_journeys()
    assert JourneySummary.objects.exists()
    assert flow("shop") == before


def test_an_old_start_in_a_column_that_is_gone_gives_no_cycle_time(upgraded):
    first = Event.objects.filter(task__key="DONE", target="building").first()
    Event.objects.filter(pk=first.pk).update(target="since-removed")
    [group] = flow("shop")
    assert (group["finished"], group["timed"]) == (1, 0)


def test_the_feed_begins_with_the_old_events(upgraded, client):
    page = client.get("/api/v1/events?project=shop", headers={"Authorization": f"Bearer {SECRET}"})
    stored = Event.objects.filter(task__project__key="shop").values_list("id", "kind")
    assert [(item["id"], item["kind"]) for item in page.json()["items"]] == list(stored)


def test_a_running_trial_begins_afresh_and_says_so(upgraded, client):
    docs = Project.objects.get(key="docs")
    client.force_login(User.objects.get(username="viewer"))
    page = words(client.get(url("workflows_project_flow", docs.pk)))
    assert "”: 0 tasks" in page
    assert "This trial began afresh when Tickboard was upgraded" in page
    task = add(docs, "NEW", labels=["trial"])
    moves.move(docs, ["NEW"], task.column.workflow.spec().columns[1].key, actor="test")
    assert Enrolment.objects.get().task == task


def test_a_trial_from_before_arms_were_recorded_ends_with_a_change_of_default(upgraded):
    trial = Trial.objects.get()
    configure(trial.project, default_workflow=Workflow.objects.get(pk=trial.workflow_id).key)
    trial.refresh_from_db()
    assert trial.ended_at
