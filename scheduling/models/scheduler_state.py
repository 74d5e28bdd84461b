from typing import Any

from django.db import models

from scheduling.planner.state import QueueTail
from scheduling.planner.warnings import Blocker, Findings, TaskWarning
from workflows.models import Project
from workflows.prepared import Prepared


class SchedulerState(models.Model):
    """The scheduler's own state for one project. Only a full pass writes it without the lock."""

    # Kept when the project goes, so that the metrics' totals never fall.
    project = models.OneToOneField(
        Project, models.SET_NULL, null=True, related_name="scheduler_state"
    )
    queued_at = models.DateTimeField(null=True, help_text="When a job was queued for its wakes.")
    alarm_at = models.DateTimeField(null=True, help_text="When its next delayed job is due.")
    full_pass_at = models.DateTimeField(null=True, help_text="When a full pass was queued.")
    queue_tail = models.CharField(
        max_length=10,
        default=QueueTail.UNKNOWN.value,
        db_default=QueueTail.UNKNOWN.value,
        help_text="What the last tick knew of the tasks that a window leaves out.",
    )
    drained = models.BooleanField(default=False, help_text="A claim has found nothing to do.")
    drained_for = models.TextField(
        default="", db_default="", help_text="While it is drained: a digest of each such claim."
    )
    served_at = models.DateTimeField(null=True, help_text="When an agent last claimed a task.")
    ticked_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, help_text="Why the last tick failed, if it did.")
    warning_rows = models.JSONField(default=list)
    blocker_rows = models.JSONField(default=list)
    totals = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"SchedulerState of {self.project}"

    @classmethod
    def of(cls, project_id: int) -> "SchedulerState":
        return cls.objects.get_or_create(project_id=project_id)[0]

    @classmethod
    def locked(cls, project_id: int) -> "SchedulerState":
        """For a tick, so that it cannot overwrite what a full pass notes meanwhile."""
        found: list[SchedulerState] = _locked.instances(project=project_id)
        if found:
            return found[0]
        return cls.objects.select_for_update().get_or_create(project_id=project_id)[0]

    def remember(self, findings: Findings) -> None:
        self.warning_rows = findings.warnings
        self.blocker_rows = findings.blockers

    def end_tick(self) -> None:
        """Save what a tick leaves: no job is on its way, and a claim is worth trying again."""
        self.queued_at = None
        self.drained = False
        self.error = ""
        self.save()

    @property
    def warnings(self) -> list[TaskWarning]:
        """The warnings that stood at the last tick."""
        return [TaskWarning(*row) for row in self.warning_rows]

    @property
    def blockers(self) -> list[Blocker]:
        """The blockers that needed a person at the last tick."""
        return [Blocker(*row) for row in self.blocker_rows]


@Prepared
def _locked(project: Any) -> models.QuerySet[Any, Any]:
    return SchedulerState.objects.select_for_update().filter(project=project).values_list()
