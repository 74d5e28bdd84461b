"""A workflow's revisions: the list, the difference between two, and restoring one.

These pages go by key, so that a deleted workflow has them too.
"""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.common.pages import may, page, parse_id, require, url
from scheduling.admin.workflows import confirming
from scheduling.admin.workflows.destinations import DestinationsForm
from scheduling.admin.workflows.editor import ADD, CHANGE, VIEW
from scheduling.edits.differences import NOTHING, compare
from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.edits import preview_workflows
from scheduling.edits.workflows.proposals import restoration
from workflows.exceptions import Refused
from workflows.models import Revision, Workflow

PAGE_SIZE = 50


def listing(request: HttpRequest, key: str) -> HttpResponse:
    context = _context(request, key)
    rows = Paginator(revisions.history(key).reverse(), PAGE_SIZE).get_page(request.GET.get("page"))
    title = f"History of {context['name']}"
    return page(request, "scheduling/workflows/history.html", title, rows=rows, **context)


def difference(request: HttpRequest, key: str) -> HttpResponse:
    """Between the revisions `from` and `to`. Without `from`, what `to` changed."""
    context = _context(request, key)
    new = _revision(key, request.GET.get("to", ""))
    if request.GET.get("from"):
        old: Revision | None = _revision(key, request.GET["from"])
    else:
        old = revisions.history(key).filter(number__lt=new.number).last()
    return page(
        request,
        "scheduling/workflows/compare.html",
        f"Revision {old.number} to {new.number}" if old else str(new),
        old=old,
        new=new,
        differences=compare(old.spec() if old else NOTHING, new.spec()),
        **context,
    )


def restore(request: HttpRequest, key: str) -> HttpResponse:
    context = _context(request, key)
    require(request, CHANGE if context["workflow"] else ADD)
    revision = _revision(key, request.GET.get("number", ""))
    save = restoration(key, revision.number)
    stored = save.replacing.spec() if save.replacing else None
    question = DestinationsForm(request.POST, stored, save.spec)
    pending, refusal = None, ""
    try:
        if question.is_valid():
            save = replace(save, destinations=question.destinations())
            if not request.POST.get("confirm"):
                pending = confirming.shown(request, preview_workflows([save]))
            else:
                pending = confirming.make_or_preview(request, save)
            if pending is None:
                return _restored(request, key, revision)
    except Refused as error:
        refusal = str(error)
    return page(
        request,
        "scheduling/workflows/restore.html",
        f"Restore revision {revision.number}?",
        revision=revision,
        question=question,
        pending=pending,
        refusal=refusal,
        **context,
    )


def _restored(request: HttpRequest, key: str, revision: Revision) -> HttpResponse:
    workflow = Workflow.objects.defer("source").get(key=key)
    messages.success(
        request,
        f"Restored revision {revision.number} of “{workflow}”, as revision {workflow.version}.",
    )
    return HttpResponseRedirect(url("workflows_workflow_change", workflow.pk))


def _revision(key: str, number: str) -> Revision:
    return revisions.find_revision(key, parse_id(number))


def _context(request: HttpRequest, key: str) -> dict[str, Any]:
    """What all three pages show of the workflow, which is None if it is deleted."""
    require(request, VIEW)
    if "\0" in key:
        raise Http404
    workflow = Workflow.objects.filter(key=key).defer("source").first()
    name = revisions.history(key).values_list("value__name", flat=True).last()
    if workflow is None and name is None:
        raise Http404
    return {
        "opts": Workflow._meta,
        "key": key,
        "workflow": workflow,
        "name": workflow.name if workflow else name,
        "latest": revisions.last_number(key),
        "may_restore": may(request, CHANGE if workflow else ADD),
    }
