from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import models, transaction
from django.db.models import F, Q

from workflows import limits
from workflows.models.project import Project
from workflows.models.task import Task
from workflows.models.workflow import Workflow


class SelectionQuerySet(models.QuerySet["TaskWorkflowSelection"]):
    def update(self, **fields: Any) -> int:
        """A choice made here is a person's, or the next tick would give the rule's back."""
        if fields.keys().isdisjoint({"workflow", "workflow_id", "step_ids"}):
            return super().update(**fields)
        with self._locked():
            return super().update(**{"rule": "", "site_rule": False} | fields)

    def delete(self) -> tuple[int, dict[str, int]]:
        with self._locked():
            return super().delete()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The projects' locks come before the rows', as in every edit, or two could deadlock."""
        with transaction.atomic():
            Project.lock(set(self.values_list("project", flat=True)))
            _raise_versions(self.values("task"))
            yield

    def delete_unannounced(self) -> None:
        """For one who holds the lock, and sees to versions and the wake."""
        self._raw_delete(self.db)


def _raise_versions(task_ids: Any) -> None:
    Task.objects.filter(pk__in=task_ids).update(version=F("version") + 1)


class TaskWorkflowSelection(models.Model):
    """The workflow that a task should follow. With no row, it follows its project's default."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="selection")
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="selections")
    step_ids = models.JSONField(
        null=True, blank=True, help_text="The optional steps switched on. Null: the defaults."
    )
    rule = models.CharField(
        max_length=limits.KEY,
        blank=True,
        default="",
        db_default="",
        editable=False,
        help_text="The name of the rule that chose. Empty: a person did.",
    )
    site_rule = models.BooleanField(default=False, db_default=False, editable=False)
    # These two copy the task's, so that one index scan finds a project's open selections.
    # The flag only says how to find the row: the selection of a task that has ever been finished
    # is read by its id, so one that is reopened by raw SQL still resolves.
    project = models.ForeignKey(
        Project, models.CASCADE, related_name="+", editable=False, db_index=False
    )
    finished = models.BooleanField(default=False, db_default=False, editable=False)

    objects = SelectionQuerySet.as_manager()

    class Meta:
        db_table = "task_workflow_selection"
        verbose_name = "selection"
        indexes = [
            models.Index(fields=["project"], condition=Q(finished=False), name="selection_open")
        ]

    def __str__(self) -> str:
        return f"{self.task.key} follows {self.workflow}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Whoever saves a row makes it theirs, and rules leave it alone."""
        self.rule, self.site_rule = "", False
        if kwargs.get("update_fields"):
            kwargs["update_fields"] = {*kwargs["update_fields"], "rule", "site_rule"}
        with self._locked():
            self.project_id = self.task.project_id
            self.finished = Task.objects.filter(pk=self.task_id, finished=True).exists()
            super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        with self._locked():
            return super().delete(*args, **kwargs)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Like any edit: the project's lock first, and one transaction for the row and its wake."""
        with transaction.atomic():
            Project.lock([self.task.project_id])
            _raise_versions([self.task_id])
            yield
