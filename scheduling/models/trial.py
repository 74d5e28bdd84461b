from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from workflows import limits
from workflows.models import Project, Task

DEADLINE = timedelta(days=7)  # after its enrolment, a task counts whether it has finished or not


class Trial(models.Model):
    """What a rule with a share has run. It outlives the rule. With no project, the site's."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    rule = models.CharField(max_length=limits.KEY)
    workflow_id = models.BigIntegerField()  # no foreign key: the workflow may be deleted later
    step_ids = models.JSONField(null=True)
    against = models.JSONField(
        null=True,
        help_text='What the tasks outside the share follow: the later "rules", each as a '
        'workflow, steps and conditions, and then by project the "defaults".',
    )
    share = models.PositiveSmallIntegerField()
    lowest_share = models.PositiveSmallIntegerField()
    highest_share = models.PositiveSmallIntegerField()
    began_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    restarted = models.BooleanField(default=False, help_text="It ran before arms were recorded.")
    announced = models.BooleanField(default=False, help_text="It has had a verdict.")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                "rule", Coalesce("project", 0), condition=Q(ended_at=None), name="trial_runs_once"
            )
        ]

    def __str__(self) -> str:
        return self.rule

    def other_workflow_ids(self, projects: Collection[int] | None = None) -> list[int]:
        """Those that the tasks outside the share follow, in these projects."""
        if self.against is None:
            return []
        ids = [workflow_id for workflow_id, *_ in self.against["rules"]]
        defaults = self.against["defaults"].items()
        ids += [default for pk, default in defaults if projects is None or int(pk) in projects]
        return list(dict.fromkeys(ids))


class Enrolment(models.Model):
    """A task's arm in a trial, and then its one observation. Neither ever changes."""

    class Outcome(models.TextChoices):
        OPEN = "open"
        FINISHED = "finished"
        UNFINISHED = "unfinished"

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="enrolments", db_index=False)
    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="+")
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    draw = models.PositiveSmallIntegerField(help_text="From 0 to 99.")
    inside = models.BooleanField(help_text="The draw was under the share of the time.")

    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.OPEN)
    own_seconds = models.FloatField(null=True)
    work_seconds = models.FloatField(null=True)
    trouble = models.BooleanField(null=True, help_text="It was sent back, or failed.")
    cost = models.FloatField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["trial", "task"], name="enrolled_once")]

    def __str__(self) -> str:
        return f"Task {self.task_id} in trial {self.trial_id}"

    @classmethod
    def given_up(cls, now: datetime) -> Q:
        """Those still open whose task has been deleted, or has run out of time."""
        return Q(outcome=cls.Outcome.OPEN) & (Q(task=None) | Q(at__lte=now - DEADLINE))
