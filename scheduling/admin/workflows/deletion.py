"""Deleting workflows: who takes over, and what that does to the tasks."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.base import refuse
from scheduling.admin.common.choices import WorkflowChoiceField
from scheduling.admin.common.pages import carry, counted, may, page, require, url
from scheduling.admin.workflows.confirming import make_or_preview
from scheduling.admin.workflows.editor import VIEW
from scheduling.edits.workflows.proposals import Deletion
from workflows.exceptions import Refused, Stale
from workflows.models import Workflow
from workflows.titles import titles
from workflows.usage import projects_using, rules_naming, usage


def delete(request: HttpRequest, ids: list[int]) -> HttpResponse:
    require(request, "workflows.delete_workflow")
    back = url("workflows_workflow_changelist" if may(request, VIEW) else "index")
    workflows = list(Workflow.objects.filter(pk__in=ids).defer("source"))
    if not workflows:
        messages.warning(request, "That workflow no longer exists.")
        return HttpResponseRedirect(back)
    ids = [workflow.pk for workflow in workflows]
    what = counted(len(workflows), "workflow")
    versions = carry([workflow.version for workflow in workflows])
    form = forms.Form(request.POST if "post" in request.POST else None, label_suffix="")
    if projects_using(ids):
        others = Workflow.objects.exclude(pk__in=ids)
        form.fields["successor"] = WorkflowChoiceField(others, label="Its tasks go to")
    pending = None
    if form.is_valid():
        try:
            if request.POST.get("seen", versions) != versions:
                raise Stale("somebody saved it after you opened this page, so nothing was deleted")
            deletion = Deletion(workflows, form.cleaned_data.get("successor"))
            pending = make_or_preview(request, deletion)
            if pending is None:
                messages.success(request, f"Deleted {what}.")
                return HttpResponseRedirect(back)
        except Refused as error:
            refuse(form, error)
    names, used = titles(), usage(ids)
    return page(
        request,
        "scheduling/workflows/delete.html",
        f"Delete {what}?",
        opts=Workflow._meta,
        form=form,
        ids=carry(ids),
        versions=versions,
        back=back,
        named=[(names.get(row.pk, row.name), row, used[row.pk]) for row in workflows],
        rules=rules_naming(ids),
        pending=pending,
    )
