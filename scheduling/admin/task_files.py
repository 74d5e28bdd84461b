"""Task files, in and out, through the same code as the commands."""

import hashlib
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html

from scheduling.admin.common.access import find, seen_tasks
from scheduling.admin.common.pages import actor, download, page, url
from scheduling.files.tasks import report
from scheduling.files.tasks.cells import COLUMNS
from scheduling.files.tasks.choices import Choices, Mappable
from scheduling.files.tasks.dates import Order
from scheduling.files.tasks.importing import Imported, import_backlog
from scheduling.files.tasks.reading import SUFFIXES, Backlog, read_file
from scheduling.files.tasks.writing import FORMATS, export_tasks, import_obstacle
from scheduling.tasks.edits import split_list
from workflows import limits
from workflows.exceptions import Refused, Stale
from workflows.locks import consistent_reads
from workflows.models import Project

MAX_SHOWN = 1_000  # of changed values, of errors, and of words to map

# A file can create tasks, change them, and select their workflows.
_TO_IMPORT = (
    "workflows.add_task",
    "workflows.change_task",
    "workflows.change_taskworkflowselection",
)


class TaskImportForm(forms.Form):
    file = forms.FileField(
        label="An export, or a task file in CSV, XLSX or JSON",
        widget=forms.FileInput({"accept": ",".join(SUFFIXES)}),
    )
    labels = forms.CharField(
        label="Only new issues with one of these labels",
        required=False,
        widget=forms.TextInput({"placeholder": "ready, good first issue"}),
    )
    priority_labels = forms.CharField(
        label="Labels that give a priority",
        required=False,
        widget=forms.TextInput({"placeholder": "P0=urgent, P1=high"}),
    )
    forget = forms.BooleanField(
        label="Forget the labels and mappings of earlier imports", required=False
    )
    date_order = forms.ChoiceField(
        label="Dates such as 01/02/2026",
        required=False,
        choices=[
            ("", "Choose…"),
            (Order.DAY_FIRST, "Day first"),
            (Order.MONTH_FIRST, "Month first"),
        ],
    )

    def choices(self) -> Choices:
        """A mapping's field is named for the file's own word, as in "status:Waiting for QA"."""
        pairs = [
            (subject, name.removeprefix(f"{subject}:"), self.data[name])
            for subject in Mappable
            for name in self.data
            if name.startswith(f"{subject}:") and self.data[name]
        ]
        given = self.cleaned_data
        pairs += map(Mappable.PRIORITY_LABEL.pair, split_list(given["priority_labels"]))
        return Choices.of(
            pairs,
            given["date_order"],
            split_list(given["labels"]),
            forget=given["forget"],
            on_a_page=True,
        )


def import_file(request: HttpRequest, pk: int) -> HttpResponse:
    project = find(request, Project.objects.all(), *_TO_IMPORT, pk=pk)
    form = TaskImportForm(request.POST or None, request.FILES or None, label_suffix="")
    context: dict[str, Any] = {"project": project, "form": form, "columns": COLUMNS}
    if form.is_valid():
        file = form.cleaned_data["file"]
        data = file.read(limits.FILE_BYTES + 1)
        try:
            backlog = read_file(file.name, data, form.choices(), project.import_choices)
            choices = backlog.choices
            context |= _questions(backlog, choices)
            chosen = (choices.pairs, choices.date_order, sorted(choices.labels))
            upload = hashlib.sha256(data + repr(chosen).encode())
            if "confirm" in request.POST:
                try:
                    return _confirm(request, project, backlog, upload.hexdigest())
                except Stale:
                    context["stale"] = True
            imported = import_backlog(
                project, backlog, actor=actor(request), dry_run=True, access=seen_tasks(request)
            )
            context |= _preview(imported, upload.hexdigest())
        except Refused as error:
            context |= {"faults": error.messages[:MAX_SHOWN], "fault_count": len(error.messages)}
    return page(request, "scheduling/import.html", "Import tasks", **context)


def export_file(request: HttpRequest, pk: int) -> HttpResponse:
    project = find(request, Project.objects.all(), "workflows.view_task", pk=pk)
    file_format = request.GET.get("format", "csv")
    if file_format not in FORMATS:
        raise Http404
    with consistent_reads():
        content = export_tasks(project.tasks.all(), file_format, seen_tasks(request))
        count = project.tasks.count()
    obstacle = import_obstacle(content, file_format, count)
    if obstacle and "anyway" not in request.GET:
        anyway = url("workflows_project_export", pk, format=file_format, anyway="1")
        warning = format_html('{} <a href="{}">Download it anyway</a>', obstacle, anyway)
        messages.warning(request, warning)
        return HttpResponseRedirect(url("workflows_project_board", pk))
    return download(f"{project.key}.{file_format}", content)


def _confirm(request: HttpRequest, project: Project, backlog: Backlog, upload: str) -> HttpResponse:
    """The button carries what its preview was of: the file and choices, and their effect."""
    seen_upload, _, digest = request.POST["confirm"].partition(":")
    if seen_upload and seen_upload != upload:
        raise Stale("the file or the choices have changed since that preview")
    imported = import_backlog(
        project, backlog, actor=actor(request), expected=digest or None, access=seen_tasks(request)
    )
    messages.success(request, f"Imported: {report.totals(imported)}")
    return HttpResponseRedirect(url("workflows_project_board", project.pk))


def _questions(backlog: Backlog, choices: Choices) -> dict[str, Any]:
    columns = [each for each in backlog.questions if each.subject is Mappable.COLUMN]
    words = [each for each in backlog.questions if each.subject is not Mappable.COLUMN]
    return {
        "notes": backlog.notes,
        "column_questions": columns[:MAX_SHOWN],
        "word_questions": words[:MAX_SHOWN],
        "asks_date_order": backlog.needs_date_order or choices.date_order,
        "columns_matter": "key" not in backlog.columns or choices.words(Mappable.COLUMN),
    }


def _preview(imported: Imported, upload: str) -> dict[str, Any]:
    changes = report.changes(imported)
    return {
        "saved": imported.saved,
        "origin": report.origin(imported),
        "updates": [f"{key}: {', '.join(names)}" for key, names in imported.saved.updated.items()],
        "changes": changes[:MAX_SHOWN],
        "changes_not_shown": len(changes[MAX_SHOWN:]),
        "sections": report.sections(imported),
        "seen": f"{upload}:{imported.saved.digest}",
    }
