import json

from scheduling.edits.workflows.saving import SaveWorkflow, check_key_is_free
from scheduling.files.fusion.reading import read_workflow
from scheduling.files.fusion.writing import write_workflow
from scheduling.userfiles import decode
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid, NotFound, naming
from workflows.models import Workflow


def read_import(
    filename: str, data: bytes, *, key: str | None = None, replace: bool = False
) -> SaveWorkflow:
    """The save that an export file asks for, or raise Refused with its name and the cause."""
    with naming(filename):
        text = decode(data)
        spec = read_workflow(text, key)
        replacing = _to_replace(spec) if replace else None
        check_key_is_free(spec.key, replacing)
    return SaveWorkflow(spec, replacing, source=text)


def export_workflow(workflow: Workflow) -> str:
    spec = workflow.spec()
    if spec.fault:
        raise Invalid(spec.fault)
    return json.dumps(write_workflow(spec, workflow.source), indent=2, ensure_ascii=False) + "\n"


def _to_replace(spec: WorkflowSpec) -> Workflow | None:
    """None if the site has nothing like it. Beside a namesake, a new one would be a twin."""
    workflow = Workflow.objects.filter(key=spec.key).first()
    if workflow:
        return workflow
    namesakes = Workflow.objects.filter(name__iexact=spec.name).values_list("key", flat=True)
    if not namesakes:
        return None
    raise NotFound(
        f'no workflow with the key "{spec.key}" to replace; give the key of the one that you mean '
        f"(with the same name: {', '.join(namesakes)}), or import it as a new one"
    )


def nothing_to_replace(spec: WorkflowSpec) -> str:
    return f'There is no workflow with the key "{spec.key}" to replace, so this one is new.'
