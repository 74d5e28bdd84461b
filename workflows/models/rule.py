from collections.abc import Iterator
from typing import Any

from django.db import models
from django.db.models import F, Q

from workflows import limits
from workflows.models.project import Project
from workflows.models.workflow import Workflow
from workflows.rules import EVERY_TASK, LISTS, RuleSpec


class RuleQuerySet(models.QuerySet["Rule"]):
    def tried_in(self, project_id: int) -> "RuleQuerySet":
        """The project's own rules, and the site's."""
        return self.filter(Q(project=project_id) | Q(project=None))

    def specs(self) -> list[RuleSpec]:
        """As values, in the order in which they are tried. One query."""
        return [rule for _, rule in self._owned()]

    def by_project(self) -> dict[str | None, list[RuleSpec]]:
        """The same, by the key of each project that has any; the site's are under None."""
        lists: dict[str | None, list[RuleSpec]] = {}
        for project, rule in self._owned():
            lists.setdefault(project, []).append(rule)
        return lists

    def _owned(self) -> Iterator[tuple[str | None, RuleSpec]]:
        plain = ("name", "share", "approval", "approvers", "auto_merge")
        rows = self.order_by(F("project").asc(nulls_last=True), "position", "id").values(
            "workflow__key", "step_ids", "project__key", "workflow", *plain, *LISTS
        )
        for row in rows:
            rule = RuleSpec(
                workflow=row["workflow__key"] or "",
                steps=_steps(row["step_ids"]),
                site=row["project__key"] is None,
                workflow_id=row["workflow"] or 0,
                **{name: row[name] for name in plain},
                **{name: _lines(row[name]) for name in LISTS},
            )
            yield row["project__key"], rule


def _lines(text: str) -> Any:
    return tuple(filter(None, str(text).splitlines()))


def _steps(step_ids: object) -> tuple[str, ...] | None:
    if isinstance(step_ids, list):
        return tuple(map(str, step_ids))
    return None


class Rule(models.Model):
    """Chooses the workflow of the tasks that meet its conditions. With no project, the site's.

    One with no workflow is a requirement.
    """

    project = models.ForeignKey(
        Project, models.CASCADE, null=True, blank=True, related_name="rules"
    )
    position = models.PositiveSmallIntegerField(default=0)
    name = models.CharField(max_length=limits.KEY)
    labels = models.TextField(blank=True, help_text="One per line.")
    priorities = models.TextField(blank=True, help_text="Their names, one per line.")
    files = models.TextField(blank=True, help_text="Globs, one per line.")
    not_labels = models.TextField(blank=True, default="", db_default="")
    except_files = models.TextField(blank=True, default="", db_default="")
    only_files = models.TextField(blank=True, default="", db_default="")
    share = models.PositiveSmallIntegerField(default=EVERY_TASK, help_text="In per cent.")
    workflow = models.ForeignKey(
        Workflow, models.PROTECT, null=True, blank=True, related_name="rules"
    )
    approval = models.BooleanField(default=False, db_default=False)
    approvers = models.CharField(
        max_length=limits.NAME, blank=True, default="", db_default="", help_text="A group's name."
    )
    auto_merge = models.BooleanField(default=False, db_default=False, help_text="It is a waiver.")
    needs = models.TextField(blank=True, default="", db_default="")
    step_ids = models.JSONField(
        null=True, blank=True, help_text="The optional steps switched on. Null: the defaults."
    )

    objects = RuleQuerySet.as_manager()

    class Meta:
        ordering = ["position", "id"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="project_rule_name_once"),
            models.UniqueConstraint(
                fields=["name"], condition=Q(project=None), name="site_rule_name_once"
            ),
            models.CheckConstraint(condition=~Q(name=""), name="rule_has_name"),
            models.CheckConstraint(condition=Q(share__lte=EVERY_TASK), name="rule_share_in_range"),
        ]

    def __str__(self) -> str:
        return self.name
