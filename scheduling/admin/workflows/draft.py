"""A workflow in the editor: all its forms, and the workflow that they spell."""

from collections.abc import Sequence
from typing import Any

from django.http import QueryDict

from scheduling.admin.common.fields import unless_same
from scheduling.admin.workflows import trait_fields
from scheduling.admin.workflows.forms import (
    ColumnFormSet,
    StepFormSet,
    WorkflowForm,
    key_from,
    name_unless_same,
)
from scheduling.admin.workflows.picture import with_names_as_keys
from workflows.column_checks import check_columns, check_unique
from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.exceptions import Invalid
from workflows.models import Workflow
from workflows.validation import check_workflow


class EditorForms:
    def __init__(
        self, data: QueryDict | None, stored: WorkflowSpec, *, shown: WorkflowSpec | None = None
    ) -> None:
        """`stored` is the workflow that the editor was opened on, and by default what it shows."""
        self.stored = stored
        self.shown = shown or stored
        opened = {"version": stored.revision, "opened": stored.key}
        self.form = WorkflowForm(data, initial=vars(self.shown) | opened, label_suffix="")
        columns, steps = _rows(self.shown, keyed=bool(stored.key))
        self.columns = ColumnFormSet(
            data,
            prefix="columns",
            initial=None if data else columns,
            form_kwargs={"stored": self.stored},
        )
        names = {
            f.prefix: f["name"].value() or f["key"].value() for f in self.columns.as_arranged()
        }
        self.steps = StepFormSet(
            data,
            prefix="steps",
            initial=None if data else steps,
            form_kwargs={"stored": self.stored, "columns": names},
        )

    @property
    def version(self) -> int:
        """The revision that a valid form was drawn with."""
        return int(self.form.cleaned_data["version"])

    def spec(self) -> WorkflowSpec:
        """What the bound forms spell, or raise Invalid."""
        if not all([self.form.is_valid(), self.columns.is_valid(), self.steps.is_valid()]):
            raise Invalid("some fields are missing or wrong")
        self.columns.make_keys("column")
        self.steps.make_keys("step")
        columns = {form.prefix: form.spec() for form in self.columns.ordered_forms}
        steps = []
        for form in self.steps.ordered_forms:
            column = columns.get(form.cleaned_data["column"])
            if column is None:
                name = form.cleaned_data["name"] or form.cleaned_data["key"]
                raise Invalid(f'step "{name}" is in a removed column; move it, or remove it too')
            steps.append(form.spec(column.key))
        typed = self.form.cleaned_data
        spec = WorkflowSpec(
            key=typed["key"] or self._key_from(typed["name"]),
            name=name_unless_same(typed["name"], self.stored.name),
            description=unless_same(typed["description"], self.stored.description),
            columns=tuple(columns.values()),
            steps=self._in_running_order(steps, list(columns.values())),
        )
        check_unique("column", (column.key for column in spec.columns))
        check_columns(with_names_as_keys(spec).columns)
        check_workflow(spec)
        return spec

    def _key_from(self, name: str) -> str:
        """A namesake's key is not avoided, so that making the same workflow twice is refused."""
        others = Workflow.objects.exclude(name__iexact=name).exclude(key=self.stored.key)
        return key_from(name, "workflow", set(others.values_list("key", flat=True)))

    def _in_running_order(
        self, steps: Sequence[StepSpec], columns: Sequence[ColumnSpec]
    ) -> tuple[StepSpec, ...]:
        """Column by column, as an export lists them. An order that nobody has touched stands."""
        keys = [column.key for column in columns]
        same_columns = keys == [column.key for column in self.stored.columns]
        if same_columns and _places(steps) == _places(self.stored.steps):
            return tuple(steps)
        return tuple(sorted(steps, key=lambda step: keys.index(step.column)))


def _places(steps: Sequence[StepSpec]) -> list[tuple[str, str]]:
    return [(step.key, step.column) for step in steps]


def _rows(spec: WorkflowSpec, *, keyed: bool) -> tuple[list[Any], list[Any]]:
    """The forms' first values. A new workflow's keys are left to follow its names."""
    blank = {} if keyed else {"key": ""}
    prefixes = {column.key: f"columns-{n}" for n, column in enumerate(spec.columns)}
    columns = [
        {"key": c.key, "name": c.name}
        | trait_fields.to_fields(trait_fields.salvage(c.traits))
        | blank
        for c in spec.columns
    ]
    return columns, [vars(step) | {"column": prefixes[step.column]} | blank for step in spec.steps]
