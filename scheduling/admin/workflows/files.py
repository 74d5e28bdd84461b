"""Workflow files, in and out."""

from dataclasses import replace

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404

from scheduling.admin.common.base import refuse
from scheduling.admin.common.pages import download, page, require, url
from scheduling.admin.workflows.confirming import make_or_preview
from scheduling.admin.workflows.destinations import DestinationsForm
from scheduling.admin.workflows.editor import ADD, CHANGE, VIEW
from scheduling.admin.workflows.picture import with_names_as_keys
from scheduling.edits.workflows.proposals import Save
from scheduling.files import fusion
from workflows import limits
from workflows.definition import WorkflowSpec
from workflows.exceptions import Refused
from workflows.models import Workflow
from workflows.validation import warnings_about


class ImportForm(forms.Form):
    file = forms.FileField(help_text="A workflow exported from Fusion or from Tickboard.")
    key = forms.CharField(
        max_length=limits.KEY,
        required=False,
        help_text="Left empty, it is the key in the file, or else made from the name.",
    )
    replace = forms.BooleanField(label="Replace the workflow that has this key", required=False)

    def read(self) -> Save:
        file, key, replacing = (self.cleaned_data[name] for name in ("file", "key", "replace"))
        data = file.read(limits.FILE_BYTES + 1)
        return fusion.read_import(file.name, data, key=key or None, replace=replacing)


def import_file(request: HttpRequest) -> HttpResponse:
    require(request, ADD)
    form = ImportForm(request.POST or None, request.FILES or None, label_suffix="")
    question, pending = None, None
    if form.is_valid():
        if form.cleaned_data["replace"]:
            require(request, CHANGE)
        try:
            save = form.read()
            stored = save.replacing.spec() if save.replacing else None
            question = DestinationsForm(request.POST, stored, save.spec)
            if question.is_valid():
                pending = make_or_preview(
                    request, replace(save, destinations=question.destinations())
                )
                if pending is None:
                    if form.cleaned_data["replace"] and not save.replacing:
                        messages.warning(request, fusion.nothing_to_replace(save.spec))
                    return _imported(request, save.spec)
        except Refused as error:
            refuse(form, error)
    return page(
        request,
        "scheduling/workflows/import.html",
        "Import a workflow",
        opts=Workflow._meta,
        form=form,
        question=question,
        pending=pending,
    )


def _imported(request: HttpRequest, workflow: WorkflowSpec) -> HttpResponse:
    messages.success(request, f"Imported “{workflow.name}” as {workflow.key}.")
    for warning in warnings_about(with_names_as_keys(workflow)):
        messages.warning(request, warning)
    return HttpResponseRedirect(url("workflows_workflow_changelist"))


def export_file(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, VIEW)
    workflow = get_object_or_404(Workflow, pk=pk)
    for warning in fusion.export_warnings(workflow.spec(), workflow.source):
        messages.warning(request, f"{warning}.")
    return download(f"{workflow.key}.json", fusion.export_workflow(workflow))
