import json
from collections.abc import Mapping

from workflows.editing import save_workflow
from workflows.exceptions import Invalid, naming
from workflows.files import decode
from workflows.fusion.reading import read_workflow
from workflows.fusion.writing import write_workflow
from workflows.models import Workflow


def import_workflow(
    filename: str,
    data: bytes,
    *,
    actor: str,
    key: str | None = None,
    replace: bool = False,
    destinations: Mapping[str, str] | None = None,
) -> Workflow:
    """Store the workflow in an export file, or raise Refused with the file's name and the cause."""
    with naming(filename):
        text = decode(data)
        spec = read_workflow(text, key)
        old = Workflow.objects.filter(key=spec.key).first() if replace else None
        return save_workflow(
            spec, actor=actor, replacing=old, source=text, destinations=destinations
        )


def export_workflow(workflow: Workflow) -> str:
    spec = workflow.spec()
    if spec.fault:
        raise Invalid(spec.fault)
    return json.dumps(write_workflow(spec, workflow.source), indent=2, ensure_ascii=False) + "\n"
