"""The editor's views."""

from dataclasses import dataclass, replace

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from scheduling.admin.common.base import refuse
from scheduling.admin.common.pages import may, page, require, url
from scheduling.admin.submissions import repeats
from scheduling.admin.workflows import stale
from scheduling.admin.workflows.confirming import Shown, make_or_preview
from scheduling.admin.workflows.destinations import DestinationsForm
from scheduling.admin.workflows.draft import Draft
from scheduling.admin.workflows.picture import picture
from scheduling.edits.differences import NOTHING
from scheduling.edits.workflows import revisions, starters
from scheduling.edits.workflows.proposals import Save
from workflows.definition import WorkflowSpec
from workflows.exceptions import Refused, Stale
from workflows.models import Workflow
from workflows.titles import titles
from workflows.usage import usage

ADD, CHANGE, VIEW = (f"workflows.{verb}_workflow" for verb in ("add", "change", "view"))
LATEST_REVISIONS = 5


def add(request: HttpRequest) -> HttpResponse:
    require(request, ADD)
    blank = replace(starters.SIMPLE, key="", name="", description="")
    return Editor(request, Draft(request.POST or None, NOTHING, shown=blank)).respond()


def duplicate(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, VIEW, ADD)
    origin = get_object_or_404(Workflow, pk=pk)
    opened = stale.as_opened(request.POST, origin.key)
    copy = replace(opened, key="", name=f"{origin.name} (copy)")
    draft = Draft(request.POST or None, opened, shown=copy)
    return Editor(request, draft, source=origin.source).respond()


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, CHANGE if request.method == "POST" else VIEW)
    workflow = Workflow.objects.filter(pk=pk).first()
    if workflow is None:
        return _edit_deleted(request)
    draft = Draft(request.POST or None, stale.as_opened(request.POST, workflow.key))
    return Editor(request, draft, workflow).respond()


def _edit_deleted(request: HttpRequest) -> HttpResponse:
    """The form comes back as it was typed, and can make the workflow again."""
    key = request.POST.get("opened", "")
    opened = stale.as_opened(request.POST, key)
    if opened is NOTHING or not may(request, ADD):
        raise Http404
    source = revisions.source_at(key, opened.revision)
    editor = Editor(request, Draft(request.POST, opened), source=source, deleted=True)
    if "again" in request.POST:
        return editor.respond()
    refuse(editor.draft.form, stale.deleted(opened))
    return editor.page(opened)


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
        flow = picture(Draft(data, opened).spec())
    except Refused as error:
        flow = {"fault": str(error)}
    return render(request, "scheduling/workflows/picture.html", {"flow": flow})


@dataclass
class Editor:
    """One request to the editor, and what its page has to show besides the form."""

    request: HttpRequest
    draft: Draft
    workflow: Workflow | None = None  # None: saving makes a new one
    source: str | None = None
    deleted: bool = False
    question: DestinationsForm | None = None
    pending: Shown | None = None
    missed: stale.Missed | None = None

    def respond(self) -> HttpResponse:
        spec = self.draft.shown
        if self.draft.form.is_bound:
            try:
                spec = self.draft.spec()
                return self._save(spec)
            except Refused as error:
                refuse(self.draft.form, error)
        return self.page(spec)

    def _save(self, spec: WorkflowSpec) -> HttpResponse:
        stored = None
        if self.workflow:
            stored = self.workflow.spec()
            if spec == stored:
                return self._done(spec, f"Nothing was changed in “{spec.name}”.")
            if self.draft.version != stored.revision:
                return self._catch_up(spec, stored)
        self.question = DestinationsForm(self.request.POST, stored, spec)
        if not self.question.is_valid():
            return self.page(spec)
        save = Save(spec, self.workflow, self.source, self.question.destinations())
        try:
            self.pending = make_or_preview(self.request, save)
        except Stale:
            if self.workflow is None:
                raise
            # Somebody was quicker by a moment. From the top, this is any other stale form.
            return edit(self.request, self.workflow.pk)
        if self.pending:
            return self.page(spec)
        return self._done(spec, f"Saved “{spec.name}”.")

    def _catch_up(self, mine: WorkflowSpec, theirs: WorkflowSpec) -> HttpResponse:
        """Nothing is saved. The form is drawn again, on the latest revision."""
        self.missed = stale.missed(self.draft.version, self.draft.stored, mine, theirs)
        self.draft = Draft(None, theirs, shown=self.missed.offered)
        return self.page(self.missed.offered)

    def _done(self, spec: WorkflowSpec, message: str) -> HttpResponse:
        messages.success(self.request, message)
        saved = get_object_or_404(Workflow.objects.only("id"), key=spec.key)
        return HttpResponseRedirect(url("workflows_workflow_change", saved.pk))

    def page(self, pictured: WorkflowSpec) -> HttpResponse:
        title, about = "New workflow", {}
        if self.workflow:
            pk = self.workflow.pk
            title = titles().get(pk, self.workflow.name)
            latest = revisions.history(self.workflow.key).reverse()[:LATEST_REVISIONS]
            about = {"usage": usage([pk])[pk], "revisions": latest}
        return page(
            self.request,
            "scheduling/workflows/editor.html",
            title,
            opts=Workflow._meta,
            workflow=self.workflow,
            draft=self.draft,
            deleted=self.deleted,
            question=self.question,
            pending=self.pending,
            missed=self.missed,
            flow=picture(pictured),
            editable=may(self.request, CHANGE if self.workflow else ADD),
            **about,
        )
