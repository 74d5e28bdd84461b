from collections.abc import Collection
from typing import Any

from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from workflows import limits
from workflows.models.workflow import Column, Step, Workflow
from workflows.prepared import Prepared


class Project(models.Model):
    key = models.SlugField(max_length=limits.KEY, unique=True, allow_unicode=True)
    name = models.CharField(max_length=limits.NAME, blank=True)
    last_number = models.PositiveBigIntegerField(
        default=0, editable=False, help_text="The highest number used as a task's key."
    )
    import_choices = models.JSONField(
        null=True, blank=True, editable=False, help_text="By tracker, how its words were mapped."
    )

    class Meta:
        ordering = ["key"]
        constraints = [models.CheckConstraint(condition=~Q(key=""), name="project_has_key")]

    def __str__(self) -> str:
        return self.name or self.key

    @classmethod
    def lock(cls, ids: Collection[int] | None) -> list["Project"]:
        """Lock these projects, or with None all, until the open transaction ends."""
        if ids is None:
            return list(_for_locking())
        return _locked.instances(ids=ids)


def _for_locking() -> QuerySet[Project]:
    # Taking locks in id order rules out deadlock. `no_key` lets rows that refer to the project
    # be inserted meanwhile.
    return Project.objects.select_for_update(no_key=True).order_by("id")


@Prepared
def _locked(ids: RawSQL) -> QuerySet[Any, Any]:
    return _for_locking().filter(id__in=ids).values_list()


class ProjectConfig(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="config")
    default_workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="default_of")
    max_concurrent = models.PositiveIntegerField(
        default=2, help_text="How many tasks may be in work at once, over all workflows."
    )
    max_in_review = models.PositiveIntegerField(
        null=True, blank=True, help_text="No new task starts while this many are in review."
    )
    urgent_slots = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Further slots, which only urgent tasks may take."
    )
    paused = models.BooleanField(default=False, help_text="A paused project releases no task.")
    max_send_backs = models.PositiveSmallIntegerField(
        default=3,
        db_default=3,
        help_text="A task is paused when agents have sent it back this often in a row.",
    )
    repository = models.CharField(
        max_length=limits.NAME,
        blank=True,
        default="",
        db_default="",
        help_text="As owner/name. Only a merge there stands for approval. Empty: any repository.",
    )
    budget = models.FloatField(null=True, blank=True, help_text="A month, in the agents' unit.")
    max_task_cost = models.FloatField(null=True, blank=True, help_text="Past it, a task is paused.")
    unknown_costs = models.PositiveSmallIntegerField(
        default=0, db_default=0, editable=False, help_text="Attempts in a row with no known cost."
    )
    team = models.ForeignKey(
        "auth.Group", models.PROTECT, null=True, blank=True, related_name="team_of"
    )
    viewers = models.ForeignKey(
        "auth.Group", models.PROTECT, null=True, blank=True, related_name="+"
    )
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(max_concurrent__gte=1), name="config_has_a_slot")
        ]

    def __str__(self) -> str:
        return f"Config of {self.project}"

    @property
    def state(self) -> str:
        return "paused" if self.paused else "running"


class SiteConfig(models.Model):
    """The one row of what holds for all projects together."""

    budget = models.FloatField(null=True, blank=True, help_text="A month, in the agents' unit.")

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_site_config_row")]

    def __str__(self) -> str:
        return "Config of the site"

    @classmethod
    def get(cls) -> "SiteConfig":
        return cls.objects.filter(pk=1).first() or cls(pk=1)


class TeamConfig(models.Model):
    """What holds for all of a team's projects together."""

    group = models.OneToOneField(
        "auth.Group", models.CASCADE, primary_key=True, related_name="team_config"
    )
    budget = models.FloatField(null=True, blank=True, help_text="A month, in the agents' unit.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Config of the team {self.group}"


class ColumnLimit(models.Model):
    """One project's limit for a working or review column, in place of the workflow's."""

    config = models.ForeignKey(ProjectConfig, models.CASCADE, related_name="column_limits")
    column = models.ForeignKey(Column, models.CASCADE, related_name="+")
    limit = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["config", "column"], name="one_limit_per_column"),
            models.CheckConstraint(condition=Q(limit__gte=1), name="limit_admits_a_task"),
        ]

    def __str__(self) -> str:
        return f"At most {self.limit} in {self.column}"


class PromptOverride(models.Model):
    """One project's text for a step, in place of the workflow's. Blank means none."""

    config = models.ForeignKey(ProjectConfig, models.CASCADE, related_name="prompt_overrides")
    step = models.ForeignKey(Step, models.CASCADE, related_name="overrides")
    text = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["config", "step"], name="one_override_per_step")
        ]

    def __str__(self) -> str:
        return f"Override of {self.step}"
