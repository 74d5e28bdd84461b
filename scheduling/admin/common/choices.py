"""Choosing a row in a form."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import ForeignKeyRawIdWidget
from django.db.models import QuerySet

from scheduling.admin.common.pages import is_id
from workflows.models import Workflow


class WorkflowChoiceField(forms.ModelChoiceField[Workflow]):
    def __init__(self, queryset: QuerySet[Workflow] | None = None, **kwargs: Any) -> None:
        if queryset is None:
            queryset = Workflow.objects.all()
        super().__init__(queryset.only("key", "name", "version"), **kwargs)


class RawIdWidget(ForeignKeyRawIdWidget):
    """Django's own names any row whose id is typed, whether or not it is among the choices."""

    def __init__(self, db_field: Any, site: admin.AdminSite, rows: QuerySet[Any]) -> None:
        super().__init__(db_field.remote_field, site)
        self.rows = rows

    def label_and_url_for_value(self, value: Any) -> tuple[str, str]:
        if is_id(str(value)) and self.rows.filter(pk=value).exists():
            return super().label_and_url_for_value(value)
        return "", ""
