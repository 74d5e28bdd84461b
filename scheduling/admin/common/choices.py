"""Choosing a workflow in a form or a filter, with those of the same name told apart."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet

from workflows.models import Workflow
from workflows.titles import titles


class WorkflowChoiceField(forms.ModelChoiceField[Workflow]):
    def __init__(self, queryset: QuerySet[Workflow] | None = None, **kwargs: Any) -> None:
        if queryset is None:
            queryset = Workflow.objects.all()
        super().__init__(queryset.only("key", "name", "version"), **kwargs)

    @cached_property
    def _titles(self) -> dict[int, str]:
        """Read once per form, as each form has its own copy of the field."""
        return titles()

    def label_from_instance(self, obj: Workflow) -> str:
        return self._titles.get(obj.pk, obj.name)


class WorkflowFilter(admin.RelatedFieldListFilter):
    """For `list_filter = [("workflow", WorkflowFilter)]`."""

    def field_choices(self, *args: Any, **kwargs: Any) -> list[Any]:
        return list(titles().items())
