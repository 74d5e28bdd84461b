from django.db import models

from workflows import limits
from workflows.models import Task


class JourneySummary(models.Model):
    """What a finished task's history came to when the sweep replayed it. Any row may be deleted."""

    # With no constraint, the sweep needs no lock against the task's deletion.
    task = models.OneToOneField(
        Task, models.CASCADE, primary_key=True, db_constraint=False, related_name="journey_summary"
    )
    last_event = models.BigIntegerField(help_text="The last that was replayed.")
    # The row holds while these three are as they were. An event that matters changes one of them.
    task_version = models.PositiveIntegerField(default=0)
    task_cost = models.FloatField(default=0)
    renames = models.CharField(max_length=16, help_text="A digest of the workflows' renames.")
    at = models.FloatField(db_index=True, help_text="When it finished, in seconds since 1970.")
    workflow = models.CharField(max_length=limits.KEY, default="")
    revision = models.PositiveIntegerField(null=True)
    rule = models.CharField(max_length=limits.KEY, default="")
    cycle_seconds = models.FloatField(null=True)
    work_seconds = models.FloatField(default=0)
    wait_seconds = models.FloatField(default=0)
    planning_seconds = models.FloatField(default=0)
    send_backs = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True)
    stays = models.TextField(default="[]")

    def __str__(self) -> str:
        return f"Journey of task {self.task_id}"
