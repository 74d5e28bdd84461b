from typing import Any

from django.db import models
from django.utils import timezone

from workflows import limits
from workflows.models.project import Project
from workflows.models.workflow import Workflow


class Change(models.Model):
    """Who changed a workflow, rules, selections, a config or a token, and when."""

    class Subject(models.TextChoices):
        WORKFLOW = "workflow"
        SELECTION = "selection"
        CONFIG = "config"
        RULES = "rules"
        BUDGET = "budget"  # the site's or a team's
        TOKEN = "token"

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=limits.NAME)
    subject = models.CharField(max_length=10, choices=Subject)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="+")
    workflow = models.ForeignKey(Workflow, models.SET_NULL, null=True, blank=True, related_name="+")
    summary = models.TextField()
    values: Any = models.JSONField(null=True, editable=False, help_text="Each: what, old and new.")
    undo: Any = models.JSONField(null=True, editable=False, help_text="What undoing it needs.")
    undone_at = models.DateTimeField(null=True, blank=True)
    is_undo = models.BooleanField(default=False, db_default=False, editable=False)
    reserved = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="Its team may not undo it."
    )

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.summary
