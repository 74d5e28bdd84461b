"""The parts of the file that Tickboard reads. The rest is kept as it came."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from workflows.definition import Action
from workflows.exceptions import Invalid

MARKER = "fusionWorkflowExport"
SCHEMA_VERSION = 130
MAX_NODES = 1_000

Json = dict[str, Any]


class Part(BaseModel):
    model_config = ConfigDict(strict=True)


class Edge(Part):
    source: str = Field(alias="from")
    to: str
    condition: str | None = None
    kind: str | None = None


class NodeConfig(Part):
    name: str | None = None
    prompt: str | None = None
    seam: str | None = None
    defaultOn: bool | None = None
    template: "Graph | None" = None


class Node(Part):
    id: str
    kind: str
    column: str | None = None
    config: NodeConfig = Field(default_factory=NodeConfig)


class Graph(Part):
    nodes: Annotated[list[Node], Field(max_length=MAX_NODES, fail_fast=True)]
    edges: Annotated[list[Edge], Field(max_length=10 * MAX_NODES, fail_fast=True)]


class FusionColumn(Part):
    id: str
    name: str | None = None
    traits: list[Any] = Field(default_factory=list)


class Ir(Graph):
    version: Literal["v1", "v2"]
    columns: Annotated[list[FusionColumn], Field(fail_fast=True)] | None = None


class TickboardFields(Part):
    """What Fusion's format has no place for. Its import passes over fields that it doesn't know."""

    key: str | None = None
    actions: dict[str, Annotated[Action, Field(strict=False)]] = Field(default_factory=dict)
    needs: dict[str, list[str]] = Field(default_factory=dict)


class Export(Part):
    schemaVersion: Annotated[int, Field(le=SCHEMA_VERSION)] = SCHEMA_VERSION
    name: str
    description: str | None = None
    ir: Ir
    settingValues: dict[str, Any] | None = None
    promptOverrides: dict[str, str] | None = None
    tickboard: TickboardFields = Field(default_factory=TickboardFields)


def parse(document: object) -> Export:
    marker = document.get(MARKER) if isinstance(document, dict) else None
    if type(marker) is not int or marker != 1:
        raise Invalid(f'not a Fusion workflow export: the marker "{MARKER}" must be the number 1')
    try:
        return Export.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])[1:]
        if first["type"] == "missing":
            raise Invalid(f"{path} is missing") from error
        cause = first["msg"].removeprefix("Input ").split(" or instance of")[0]
        raise Invalid(f"{path} {cause}, not {str(first['input'])[:50]}") from error
