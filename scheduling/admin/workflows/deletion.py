"""Deleting workflows: who takes over, and what that does to the tasks."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.access import (
    may,
    require,
)
from scheduling.admin.common.choices import WorkflowChoiceField
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.pages import carry, url
from scheduling.admin.workflows.editor import VIEW
from scheduling.edits import Edit
from scheduling.edits.workflows.deleting import DeleteWorkflows
from scheduling.texts import counted
from workflows.exceptions import Stale
from workflows.models import Change, Workflow
from workflows.titles import titles
from workflows.usage import projects_using, rules_naming, usage

DELETE = "workflows.delete_workflow"


def delete(request: HttpRequest, ids: list[int]) -> HttpResponse:
    require(request, DELETE)
    view = DeletionView(request, ids)
    if not view.workflows:
        messages.warning(request, "That workflow no longer exists.")
        return HttpResponseRedirect(view.back)
    return view.respond()


class DeletionView(EditView):
    template = "scheduling/workflows/delete.html"
    always_asks = False  # the page itself is the question

    def __init__(self, request: HttpRequest, ids: list[int]) -> None:
        super().__init__(request, DELETE)
        self.workflows = list(Workflow.objects.filter(pk__in=ids).defer("source"))
        self.ids = [workflow.pk for workflow in self.workflows]
        self.versions = carry([workflow.version for workflow in self.workflows])
        self.title = f"Delete {counted(len(self.ids), 'workflow')}?"
        self.back = url("workflows_workflow_changelist" if may(request, VIEW) else "index")
        self.form = forms.Form(request.POST if "post" in request.POST else None, label_suffix="")
        if projects_using(self.ids):
            others = Workflow.objects.exclude(pk__in=self.ids)
            self.form.fields["successor"] = WorkflowChoiceField(others, label="Its tasks go to")

    def edit(self) -> Edit | None:
        if not self.form.is_valid():
            return None
        if self.request.POST.get("seen", self.versions) != self.versions:
            raise Stale("somebody saved it after you opened this page, so nothing was deleted")
        return DeleteWorkflows(self.workflows, self.form.cleaned_data.get("successor"))

    def done(self, changes: list[Change]) -> str:
        return f"Deleted {counted(len(self.ids), 'workflow')}."

    def context(self) -> dict[str, Any]:
        names, used = titles(), usage(self.ids)
        return {
            "opts": Workflow._meta,
            "form": self.form,
            "ids": carry(self.ids),
            "versions": self.versions,
            "named": [(names.get(row.pk, row.name), row, used[row.pk]) for row in self.workflows],
            "rules": rules_naming(self.ids),
        }
