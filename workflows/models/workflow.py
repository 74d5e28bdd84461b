from django.db import models
from django.db.models import Q

from workflows import limits
from workflows.columns import ColumnSpec
from workflows.definition import Action, StepSpec, WorkflowSpec, workflow_title


class Workflow(models.Model):
    key = models.SlugField(max_length=limits.KEY, unique=True, allow_unicode=True)
    name = models.CharField(max_length=limits.NAME)
    description = models.TextField(blank=True)
    source = models.TextField(blank=True, editable=False, help_text="The file it came from.")
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["name", "key"]
        constraints = [models.CheckConstraint(condition=~Q(key=""), name="workflow_has_key")]

    def __str__(self) -> str:
        return self.title

    @property
    def title(self) -> str:
        return workflow_title(self.name, self.key)

    def spec(self) -> WorkflowSpec:
        """The whole workflow as a value, prompts included."""
        columns = {column.pk: column.spec() for column in self.columns.all()}
        steps = tuple(
            StepSpec(
                s.key,
                columns[s.column_id].key,
                s.prompt,
                s.name,
                s.optional,
                s.default_on,
                s.action,
                s.needs,
            )
            for s in self.steps.all()
        )
        return WorkflowSpec(
            self.key,
            self.name,
            tuple(columns.values()),
            steps,
            self.description,
            self.pk,
            self.version,
        )


class Column(models.Model):
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="columns")
    key = models.CharField(max_length=limits.KEY)
    name = models.CharField(max_length=limits.NAME)
    position = models.PositiveSmallIntegerField()
    traits = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["position", "id"]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "key"], name="column_key_once"),
            models.CheckConstraint(condition=~Q(key=""), name="column_has_key"),
        ]

    def __str__(self) -> str:
        return self.name

    def spec(self) -> ColumnSpec:
        return ColumnSpec(self.key, self.name, self.traits, self.pk)


class Step(models.Model):
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="steps")
    column = models.ForeignKey(Column, models.CASCADE, related_name="steps")
    key = models.CharField(max_length=limits.KEY)
    name = models.CharField(max_length=limits.NAME, blank=True)
    position = models.PositiveSmallIntegerField()
    prompt = models.TextField()
    optional = models.BooleanField(default=False)
    default_on = models.BooleanField("on by default", default=True)
    action = models.CharField(
        max_length=20,
        choices=[(action.value, action.value) for action in Action],
        default=Action.PROMPT.value,
        db_default=Action.PROMPT.value,
    )
    needs = models.TextField(blank=True, default="", db_default="", help_text="One per line.")

    class Meta:
        ordering = ["position", "id"]
        constraints = [models.UniqueConstraint(fields=["workflow", "key"], name="step_key_once")]

    def __str__(self) -> str:
        return self.name or self.key
