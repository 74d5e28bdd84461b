from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.db import transaction

from scheduling.management import base
from workflows.columns import ColumnSpec, Kind
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid
from workflows.files import read_bytes
from workflows.fusion import import_workflow
from workflows.traits import Release
from workflows.validation import warnings_about

_RELEASED_BY = {
    Release.CAPACITY: "the tick, when there is room",
    Release.DEPENDENCY: "the tick, when its dependencies are finished",
    Release.TIMER: "the tick, when the timer is due",
    Release.EVENT: "an external event",
}


class Command(base.Command):
    help = "Import workflows from Fusion's export files. All files or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--key", help="the workflow's key (default: the slug of its name)")
        parser.add_argument("--replace", action="store_true", help="replace one with the same key")
        parser.add_argument(
            "--move",
            action="append",
            default=[],
            metavar="OLD=NEW",
            help="with --replace: where the tasks of a removed column go",
        )

    def handle(
        self, *, files: list[Path], key: str | None, replace: bool, move: list[str], **_: Any
    ) -> None:
        if key and len(files) > 1:
            raise Invalid("--key names one workflow, so it takes one file")
        if malformed := [pair for pair in move if "=" not in pair]:
            raise Invalid(f'--move takes OLD=NEW, not "{malformed[0]}"')
        moves = dict(pair.split("=", 1) for pair in move)
        with transaction.atomic():
            imported = [
                import_workflow(
                    str(file),
                    read_bytes(file),
                    actor=self.actor,
                    key=key,
                    replace=replace,
                    destinations=moves,
                )
                for file in files
            ]
        for workflow in imported:
            self._report(workflow.spec())

    def _report(self, workflow: WorkflowSpec) -> None:
        self.say(f'Imported "{workflow.name}" as {workflow.key}.')
        self.print_table(
            ["Column", "Kind", "Steps", "Moved on by"],
            (
                (
                    c.key,
                    c.kind,
                    ", ".join(s.key for s in workflow.steps_in(c, None)),
                    _mover(workflow, c),
                )
                for c in workflow.columns
            ),
        )
        for warning in warnings_about(workflow):
            self.say(f"Warning: {warning}")


def _mover(workflow: WorkflowSpec, column: ColumnSpec) -> str:
    if column.terminal:
        return "nobody: tasks here are finished"
    has_agent = column.kind is Kind.WORKING or bool(workflow.steps_in(column, None))
    released_by = _RELEASED_BY.get(column.release or Release.MANUAL)
    if column.kind is Kind.HOLD:
        return "an agent plans, then " * has_agent + (released_by or "a person")
    if not has_agent:
        return released_by or "a person"
    agent = (
        "an agent, then a person approves" if "human-review" in column.trait_names else "an agent"
    )
    return f"{agent}; or {released_by}" if released_by else agent
