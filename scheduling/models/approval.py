from django.db import models
from django.utils import timezone

from workflows import limits
from workflows.models import Task


class Approval(models.Model):
    """A person's word for a task's work. `Task.approved` says whether the latest still stands."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="approvals")
    actor = models.CharField(max_length=limits.NAME)
    at = models.DateTimeField(default=timezone.now)
    commit = models.CharField(
        max_length=limits.KEY, blank=True, help_text="The tip that the task's page showed."
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Approved by {self.actor}"
