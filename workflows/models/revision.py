from dataclasses import asdict
from typing import Any

from django.db import models
from django.utils import timezone

from workflows import limits
from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.models.project import ProjectConfig
from workflows.models.workflow import Workflow


class OutlivesWorkflow(models.Model):
    """A row that stays when its workflow is deleted, in case that is restored."""

    workflow = models.ForeignKey(Workflow, models.SET_NULL, null=True, related_name="%(class)ss")
    deleted_key = models.CharField(
        max_length=limits.KEY, blank=True, help_text="The workflow's key, once it is deleted."
    )

    class Meta:
        abstract = True


class Revision(OutlivesWorkflow):
    """A workflow as one save left it. The latest number is the workflow's `version`."""

    number = models.PositiveIntegerField()
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=limits.NAME)
    summary = models.TextField()
    value = models.JSONField()
    # A file can be 20 MB, so it is stored only with the revision that brought it.
    source = models.TextField(null=True, help_text="Null: that of the revision before.")  # noqa: DJ001

    class Meta:
        ordering = ["number"]
        default_permissions = ()  # the workflow's apply
        constraints = [
            models.UniqueConstraint(fields=["workflow", "number"], name="revision_number_once")
        ]

    def __str__(self) -> str:
        return f"Revision {self.number}"

    def spec(self) -> WorkflowSpec:
        return WorkflowSpec(
            key=self.value["key"],
            name=self.value["name"],
            description=self.value["description"],
            columns=tuple(ColumnSpec(**column) for column in self.value["columns"]),
            steps=tuple(StepSpec(**step) for step in self.value["steps"]),
            revision=self.number,
        )

    @staticmethod
    def value_of(spec: WorkflowSpec) -> dict[str, Any]:
        return {
            "key": spec.key,
            "name": spec.name,
            "description": spec.description,
            "columns": [{"key": c.key, "name": c.name, "traits": c.traits} for c in spec.columns],
            "steps": [asdict(step) for step in spec.steps],
        }


class KeptOverride(OutlivesWorkflow):
    """A project's override whose column or step has gone. It applies again if that comes back."""

    config = models.ForeignKey(ProjectConfig, models.CASCADE, related_name="kept_overrides")
    key = models.CharField(max_length=limits.KEY, help_text="The column's or the step's.")
    limit = models.PositiveIntegerField(null=True, help_text="Null: it overrides a prompt.")
    text = models.TextField(blank=True)

    class Meta:
        default_permissions = ()  # the config's apply

    def __str__(self) -> str:
        if self.limit is None:
            return f'the prompt of step "{self.key}"'
        return f'the limit of column "{self.key}"'
