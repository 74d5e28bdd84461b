"""The editor's views."""

from dataclasses import replace
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from scheduling.admin.common.access import (
    may,
    require,
)
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.pages import url
from scheduling.admin.submissions import repeats
from scheduling.admin.workflows import stale
from scheduling.admin.workflows.destinations import DestinationsForm
from scheduling.admin.workflows.draft import EditorForms
from scheduling.admin.workflows.picture import picture
from scheduling.edits import Batch, Edit
from scheduling.edits.differences import NOTHING
from scheduling.edits.workflows import revisions, starters
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.files import fusion
from scheduling.teams import visible_to
from workflows.exceptions import Refused
from workflows.models import Change, Workflow
from workflows.usage import usage

ADD, CHANGE, VIEW = (f"workflows.{verb}_workflow" for verb in ("add", "change", "view"))
LATEST_REVISIONS = 5


def add(request: HttpRequest) -> HttpResponse:
    require(request, ADD)
    blank = replace(starters.SIMPLE, key="", name="", description="")
    return Editor(request, EditorForms(request.POST or None, NOTHING, shown=blank)).respond()


def duplicate(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, VIEW, ADD)
    origin = get_object_or_404(Workflow, pk=pk)
    opened = stale.as_opened(request.POST, origin.key)
    copy = replace(opened, key="", name=f"{origin.name} (copy)")
    draft = EditorForms(request.POST or None, opened, shown=copy)
    return Editor(request, draft, source=origin.source).respond()


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, CHANGE if request.method == "POST" else VIEW)
    workflow = Workflow.objects.filter(pk=pk).first()
    if workflow is None:
        return _edit_deleted(request)
    draft = EditorForms(request.POST or None, stale.as_opened(request.POST, workflow.key))
    return Editor(request, draft, workflow).respond()


def _edit_deleted(request: HttpRequest) -> HttpResponse:
    """The form comes back as it was typed, and can make the workflow again."""
    key = request.POST.get("opened", "")
    opened = stale.as_opened(request.POST, key)
    if opened is NOTHING or not may(request, ADD):
        raise Http404
    source = revisions.source_at(key, opened.revision)
    return Editor(request, EditorForms(request.POST, opened), source=source, deleted=True).respond()


@repeats.changes_nothing
@require_POST
def draw(request: HttpRequest) -> HttpResponse:
    """The picture of the form as it stands, unsaved. Kept traits need the stored workflow."""
    if not may(request, CHANGE):
        require(request, ADD)
    opened = NOTHING
    if request.POST.get("opened"):
        require(request, VIEW)
        opened = stale.as_opened(request.POST, request.POST["opened"])
    data = request.POST.copy()
    data["name"], data["key"] = "Unsaved", ""
    try:
        flow = picture(EditorForms(data, opened).spec())
    except Refused as error:
        flow = {"fault": str(error)}
    return render(request, "scheduling/workflows/picture.html", {"flow": flow})


class Editor(EditView):
    template = "scheduling/workflows/editor.html"
    title = "New workflow"
    always_asks = False

    def __init__(
        self,
        request: HttpRequest,
        forms: EditorForms,
        workflow: Workflow | None = None,  # None: saving makes a new one
        *,
        source: str | None = None,
        deleted: bool = False,
    ) -> None:
        super().__init__(request, CHANGE if workflow else ADD)
        self.forms, self.workflow, self.source, self.deleted = forms, workflow, source, deleted
        self.spec, self.back = forms.shown, request.path
        self.question: DestinationsForm | None = None
        self.missed: stale.Missed | None = None
        if workflow:
            self.title = workflow.title

    def edit(self) -> Edit | None:
        if not self.forms.form.is_bound:
            return None
        if self.deleted and "again" not in self.request.POST:
            raise stale.deleted(self.forms.stored)
        self.spec = self.forms.spec()
        stored = self.workflow.spec() if self.workflow else None
        if self.spec == stored:
            return Batch()
        if stored and self.forms.version != stored.revision:
            # Nothing is saved. The form is drawn again, on the latest revision.
            self.missed = stale.missed(self.forms.version, self.forms.stored, self.spec, stored)
            self.spec = self.missed.offered
            self.forms = EditorForms(None, stored, shown=self.spec)
            return None
        save = SaveWorkflow(self.spec, self.workflow, self.source, revives=self.deleted)
        self.question = DestinationsForm(self.request.POST, save)
        return self.question.answered()

    def done(self, changes: list[Change]) -> str:
        self.back = url("workflows_workflow_change", changes[0].workflow_id)
        return f"Saved “{self.spec.title}”."

    def context(self) -> dict[str, Any]:
        flow = picture(self.spec)
        context = {
            "opts": Workflow._meta,
            "workflow": self.workflow,
            "draft": self.forms,
            "deleted": self.deleted,
            "question": self.question,
            "missed": self.missed,
            "flow": flow,
            "warnings": flow["warnings"],
            "editable": bool(self.access),
        }
        if self.workflow:
            seen = visible_to(self.request.user, VIEW)
            context["usage"] = usage([self.workflow.pk], seen.ids)[self.workflow.pk]
            context["revisions"] = revisions.history(self.workflow.key).reverse()[:LATEST_REVISIONS]
            context["losses"] = fusion.export_warnings(self.workflow.spec(), self.workflow.source)
        return context
