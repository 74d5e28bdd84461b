"""`POST /imports`: what `import_tasks` does, for a machine that has no database."""

from ninja import Query, Router
from pydantic import BaseModel, Field

from scheduling.api.auth import CAN_WRITE, AgentRequest, check_fields
from scheduling.api.schemas import ERRORS
from scheduling.files.tasks import report
from scheduling.files.tasks.choices import Choices, Mappable
from scheduling.files.tasks.dates import Order
from scheduling.files.tasks.importing import import_backlog
from scheduling.files.tasks.reading import read_file
from workflows import limits
from workflows.exceptions import Invalid
from workflows.models import Project

router = Router(auth=CAN_WRITE, tags=["tasks"])

_FILE = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


class ImportQuery(BaseModel):
    name: str = Field(
        "the file", max_length=limits.PATH, description="Its ending gives the format."
    )
    dry_run: bool = False
    label: list[str] = Field([], description="Of new issues, bring only those with one of these.")
    column: list[str] = Field([], description="THEIRS=OURS, as are the next three.")
    status: list[str] = []
    priority: list[str] = []
    priority_label: list[str] = []
    date_order: Order | None = None
    forget: bool = Field(False, description="Drop the labels and mappings of earlier imports.")


@router.post(
    "/projects/{project}/imports",
    response={200: dict[str, object], **ERRORS},
    url_name="imports",
    openapi_extra={"requestBody": _FILE},
)
def import_file(
    request: AgentRequest, project: str, query: Query[ImportQuery]
) -> dict[str, object]:
    """The body is a task file or a tracker's export. All of it is imported, or none."""
    found = Project.objects.get(pk=request.auth.project(project).pk)
    for name in request.GET.keys() - ImportQuery.model_fields.keys():
        # To ignore a misspelt `dry_run` or `label` would start work that nobody wanted.
        known = ", ".join(ImportQuery.model_fields)
        raise Invalid(f'no parameter "{name[:50]}" (there are: {known})')
    limits.check_text("name", query.name, limits.PATH)
    pairs = [
        subject.pair(text)
        for subject in Mappable
        for text in getattr(query, subject.replace("-", "_"))
    ]
    choices = Choices.of(pairs, query.date_order, query.label, forget=query.forget)
    data = request.read(limits.FILE_BYTES + 1)
    backlog = read_file(query.name, data, choices, found.import_choices)
    for edit in backlog.edits:
        check_fields(request, edit, may_exist=True)
    imported = import_backlog(
        found, backlog, actor=request.auth.name, dry_run=query.dry_run, access=request.auth.access
    )
    return report.as_json(imported)
