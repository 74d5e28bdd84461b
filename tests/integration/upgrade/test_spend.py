from django.utils import timezone

from scheduling.budgets import project_accounts
from scheduling.models import Branch, Event
from tests.factories import describe
from tests.integration.spend.conftest import spend
from workflows.models import Project


def test_costs_in_the_history_count(upgraded):
    month = timezone.localdate(Event.objects.filter(cost=1.5).get().at).replace(day=1)
    assert project_accounts(month, ["shop"]) == [("shop", 3.5, None)]
    assert spend("--month", f"{month:%Y-%m}", "--by", "agent") == {"laptop": 3.5}
    assert spend("shop", "--month", "2020-01") == {"shop": 4}
    assert describe(Project.objects.get(key="shop"), "SWITCHED")["cost"] == 7.5


def test_no_stored_cost_is_unknown_and_stored_branches_have_no_warnings(upgraded):
    assert not describe(Project.objects.get(key="shop"), "SWITCHED")["cost_unknown"]
    branch = Branch.objects.get(name="AWAITING")
    assert (branch.file_counts, branch.last_check) == ([], None)
    assert (branch.looks, branch.github_reviews) == ({}, [])
    assert branch.ignored_files == branch.permission_denials == []
