"""Workflow files, in and out."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from scheduling.admin.common.access import require
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.pages import download, url
from scheduling.admin.workflows.destinations import DestinationsForm
from scheduling.admin.workflows.editor import ADD, CHANGE, VIEW
from scheduling.admin.workflows.picture import with_names_as_keys
from scheduling.edits import Edit
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.files import fusion
from workflows import limits
from workflows.models import Change, Workflow
from workflows.validation import warnings_about


class WorkflowImportForm(forms.Form):
    file = forms.FileField(help_text="A workflow exported from Fusion or from Tickboard.")
    key = forms.CharField(
        max_length=limits.KEY,
        required=False,
        help_text="Left empty, it is the key in the file, or else made from the name.",
    )
    replace = forms.BooleanField(label="Replace the workflow that has this key", required=False)

    def read(self) -> SaveWorkflow:
        file, key, replacing = (self.cleaned_data[name] for name in ("file", "key", "replace"))
        data = file.read(limits.FILE_BYTES + 1)
        return fusion.read_import(file.name, data, key=key or None, replace=replacing)


def import_file(request: HttpRequest) -> HttpResponse:
    require(request, ADD)
    return ImportView(request).respond()


class ImportView(EditView):
    template = "scheduling/workflows/import.html"
    title = "Import a workflow"
    always_asks = False

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request, ADD)
        self.form = WorkflowImportForm(request.POST or None, request.FILES or None, label_suffix="")
        self.question: DestinationsForm | None = None
        self.back = url("workflows_workflow_changelist")

    def edit(self) -> Edit | None:
        if not self.form.is_valid():
            return None
        if self.form.cleaned_data["replace"]:
            require(self.request, CHANGE)
        self.save = self.form.read()
        self.question = DestinationsForm(self.request.POST, self.save)
        return self.question.answered()

    def done(self, changes: list[Change]) -> str:
        spec = self.save.spec
        if self.form.cleaned_data["replace"] and not self.save.replacing:
            messages.warning(self.request, fusion.nothing_to_replace(spec))
        for warning in warnings_about(with_names_as_keys(spec)):
            messages.warning(self.request, warning)
        return f"Imported “{spec.name}” as {spec.key}."

    def context(self) -> dict[str, Any]:
        return {"opts": Workflow._meta, "form": self.form, "question": self.question}


def export_file(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, VIEW)
    workflow = get_object_or_404(Workflow, pk=pk)
    return download(f"{workflow.key}.json", fusion.export_workflow(workflow))
