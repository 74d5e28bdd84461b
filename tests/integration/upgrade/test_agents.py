from datetime import timedelta

from django.db.models import F

from scheduling.agents import leases
from scheduling.agents.tokens import authenticate
from scheduling.edits.workflows import starters
from scheduling.models import Branch, Lease, Scope, ServerHeartbeat
from scheduling.planner.routing import Offer
from scheduling.readers.offers import recent_offers
from tests.factories import describe, tick
from tests.integration.upgrade.conftest import SECRET
from workflows.models import Project, ProjectConfig, Step, Task, Workflow


def test_a_token_keeps_every_scope(upgraded):
    assert all(map(authenticate(SECRET).can, Scope))


def test_the_new_starter_arrives_once_and_deleted_ones_stay_deleted(upgraded):
    def installed():
        return set(Workflow.objects.values_list("key", flat=True))

    assert ("starter-merge" in installed(), "starter-release" in installed()) == (True, False)
    Workflow.objects.get(key="starter-merge").delete()
    starters.install("default")
    assert not installed() & {"starter-merge", "starter-release"}


def test_the_starter_for_pull_requests_arrives(upgraded):
    assert Step.objects.get(workflow__key="starter-pr", key="pr").action == "pull-request"


def test_an_earlier_task_is_not_held_up_and_its_branch_is_not_called_empty(upgraded):
    assert not Task.objects.filter(environment_error=True).exists()
    branch = Branch.objects.create(task=Task.objects.get(key="REVIEWED"), name="theirs")
    assert (branch.history_files, branch.task.code_state) == (None, "")


def test_a_lease_outlasts_a_long_upgrade(upgraded):
    ServerHeartbeat.objects.update(at=F("at") - timedelta(days=1))
    Lease.objects.update(expires_at=F("expires_at") - timedelta(days=1))
    leases.heartbeat(Lease.objects.get(outcome="live"))
    assert Lease.held().get().task.key == "LEASED"


def test_a_pull_request_that_no_agent_named_keeps_its_word(upgraded):
    assert [task.pr_imported for task in Task.objects.exclude(pr_url="")] == [True]


def test_a_proposal_that_only_history_told_of_is_a_field(upgraded):
    proposed = Task.objects.exclude(proposed_by="").values_list("key", "proposed_by")
    assert list(proposed) == [("SWITCHED", "DONE")]


def test_a_task_that_was_past_its_review_counts_as_approved(upgraded):
    project = Project.objects.get(key="reviewed")
    assert describe(project, "APPROVED")["approved"]["commit"] == "c2"
    assert describe(project, "AWAITING")["approved"] is None
    assert tick(project) == [("APPROVED", "done", "released")]


def test_old_work_needs_nothing_and_has_no_new_limit(upgraded):
    old = Task.objects.exclude(project__key="states")
    assert not old.exclude(needs="", claim_needs="", deferred_no_agent=False)
    assert set(ProjectConfig.objects.values_list("max_in_review", "urgent_slots")) == {(None, 0)}
    assert recent_offers(Project.objects.get(key="shop").pk).popitem()[1] == {Offer()}
