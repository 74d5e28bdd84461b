from dataclasses import replace

from django.utils.text import slugify

from scheduling.files.fusion import schema
from scheduling.files.fusion.graph import StepNode, steps_of
from scheduling.userfiles import parse_json
from workflows import limits
from workflows.column_checks import check_columns
from workflows.columns import ColumnSpec
from workflows.definition import Action, WorkflowSpec
from workflows.exceptions import Invalid
from workflows.needs import clean_needs
from workflows.traits import trait
from workflows.validation import check_workflow

# Fusion's old format has these columns and no traits: the names carried the meaning.
_STOCK = {
    "triage": [trait("intake")],
    "todo": [trait("hold", release="capacity")],
    "in-progress": [trait("wip")],
    "in-review": [trait("merge-blocker"), trait("human-review"), trait("merge")],
    "done": [trait("complete")],
    "archived": [trait("archived")],
}
_COLUMN_OF_SEAM = {"planning": "todo", "review": "in-review", "merge": "in-review"}


def read_workflow(text: str, key: str | None = None) -> WorkflowSpec:
    """The workflow in an export file, or raise Invalid. `key` overrides the file's own."""
    return read_document(parse_json(text), key)


def read_document(document: object, key: str | None = None) -> WorkflowSpec:
    export = schema.parse(document)
    columns = _columns(export.ir)
    actions, needs = export.tickboard.actions, export.tickboard.needs
    workflow = WorkflowSpec(
        key=key or _key_in(export),
        name=export.name.strip(),
        description=export.description or "",
        columns=tuple(columns),
        steps=tuple(
            replace(
                step,
                action=actions.get(step.key, Action.PROMPT).value,
                needs=clean_needs(needs.get(step.key, [])),
            )
            for step, _ in step_nodes(export)
        ),
    )
    check_workflow(workflow)
    return workflow


def step_nodes(export: schema.Export) -> list[StepNode]:
    columns = _columns(export.ir)
    check_columns(columns)
    if export.ir.version == "v1":
        for node in export.ir.nodes:
            node.column = column_of_seam(node.config.seam)
    overrides = {id_: text for id_, text in (export.promptOverrides or {}).items() if text.strip()}
    _apply_overrides(export.ir, overrides)
    return steps_of(export.ir, {column.key for column in columns}, columns[0].key)


def column_of_seam(seam: str | None) -> str:
    """Where a node of the old format stands."""
    return _COLUMN_OF_SEAM.get(seam or "", "in-progress")


def _key_in(export: schema.Export) -> str:
    """The key that Tickboard wrote into the file, or else the slug of its name."""
    slug = slugify(export.name) or slugify(export.name, allow_unicode=True)
    return export.tickboard.key or slug[: limits.KEY]


def _columns(ir: schema.Ir) -> list[ColumnSpec]:
    if ir.version == "v1":
        columns = [ColumnSpec(key, key.replace("-", " ").capitalize(), []) for key in _STOCK]
    elif ir.columns is None:
        raise Invalid("ir.columns is missing")
    else:
        columns = [ColumnSpec(c.id, c.name or c.id, c.traits) for c in ir.columns]
    if any(column.traits for column in columns):
        return columns
    return [replace(column, traits=_STOCK.get(column.key, [])) for column in columns]


def _apply_overrides(graph: schema.Graph, overrides: dict[str, str]) -> None:
    for node in graph.nodes:
        if node.config.template:
            _apply_overrides(node.config.template, overrides)
        else:
            node.config.prompt = overrides.get(node.id, node.config.prompt)
