"""A trial begins when a rule gets a share, and ends when it loses that or chooses otherwise."""

from django.db.models import QuerySet
from django.utils import timezone

from scheduling.models import Enrolment, Trial
from workflows.locks import locked_projects
from workflows.models import Rule
from workflows.rules import EVERY_TASK


def update_trials(project_id: int | None) -> None:
    """Bring the trials of one list of rules up to date. The caller holds that list's locks."""
    now = timezone.now()
    rules = {rule.name: rule for rule in _with_a_share().filter(project=project_id)}
    for trial in Trial.objects.filter(project=project_id, ended_at=None):
        rule = rules.get(trial.rule)
        if rule and (rule.workflow_id, rule.step_ids) == (trial.workflow_id, trial.step_ids):
            trial.share = rules.pop(trial.rule).share
            trial.lowest_share = min(trial.lowest_share, trial.share)
            trial.highest_share = max(trial.highest_share, trial.share)
        else:
            trial.ended_at = now
            given_up = trial.enrolments.filter(Enrolment.given_up(now))
            given_up.update(outcome=Enrolment.Outcome.UNFINISHED)
        trial.save(update_fields=["share", "lowest_share", "highest_share", "ended_at"])
    for rule in rules.values():
        assert rule.workflow_id
        Trial.objects.create(
            project_id=project_id,
            rule=rule.name,
            workflow_id=rule.workflow_id,
            step_ids=rule.step_ids,
            share=rule.share,
            lowest_share=rule.share,
            highest_share=rule.share,
        )


def update_stale_trials() -> None:
    """For the sweep: rules also change with their workflows, and by raw SQL."""
    fields = ("workflow_id", "step_ids", "share")
    rules = list(_with_a_share().values_list("project", "name", *fields))
    trials = list(Trial.objects.filter(ended_at=None).values_list("project", "rule", *fields))
    for project_id in {row[0] for row in rules + trials if (row in rules) != (row in trials)}:
        with locked_projects(None if project_id is None else [project_id]):
            update_trials(project_id)


def _with_a_share() -> QuerySet[Rule]:
    return Rule.objects.filter(share__gt=0, share__lt=EVERY_TASK).exclude(workflow=None)
