"""A workflow's revisions: the list, the difference between two, and restoring one.

These pages go by key, so that a deleted workflow has them too.
"""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse

from scheduling.admin.common.access import (
    may,
    require,
)
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.pages import page, parse_id, url
from scheduling.admin.workflows.destinations import DestinationsForm
from scheduling.admin.workflows.editor import ADD, CHANGE, VIEW
from scheduling.edits import Edit
from scheduling.edits.differences import NOTHING, compare
from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.saving import SaveWorkflow
from workflows.models import Change, Revision, Workflow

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
    return RestoreView(request, key).respond()


class RestoreView(EditView):
    template = "scheduling/workflows/restore.html"

    def __init__(self, request: HttpRequest, key: str) -> None:
        self.about = _context(request, key)
        needed = CHANGE if self.about["workflow"] else ADD
        require(request, needed)
        super().__init__(request, needed)
        self.revision = _revision(key, request.GET.get("number", ""))
        save = SaveWorkflow.restoring(key, self.revision.number)
        self.question = DestinationsForm(request.POST, save)
        self.title = f"Restore revision {self.revision.number}?"
        self.back = url("workflows_workflow_revisions", key)

    def edit(self) -> Edit | None:
        return self.question.answered()

    def done(self, changes: list[Change]) -> str:
        workflow = changes[0].workflow
        assert workflow
        self.back = url("workflows_workflow_change", workflow.pk)
        number = self.revision.number
        return f"Restored revision {number} of “{workflow}”, as revision {workflow.version}."

    def context(self) -> dict[str, Any]:
        return self.about | {"revision": self.revision, "question": self.question}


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
