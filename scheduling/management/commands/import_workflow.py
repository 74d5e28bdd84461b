from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.edits import Batch, Edit
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.files.fusion import nothing_to_replace, read_import
from scheduling.management import workflow_edits
from scheduling.management.edits import EditCommand
from scheduling.userfiles import read_bytes
from workflows.columns import ColumnSpec, Kind
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid, naming
from workflows.models import Change
from workflows.traits import Release
from workflows.validation import warnings_about

_RELEASED_BY = {
    Release.CAPACITY: "the tick, when there is room",
    Release.DEPENDENCY: "the tick, when its dependencies are finished",
    Release.TIMER: "the tick, when the timer is due",
    Release.EVENT: "an external event",
}


class Command(EditCommand):
    help = (
        "Import workflows from Fusion's export files. If any file is faulty, nothing is imported."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--key", help="default: the key in the file, or the slug of its name")
        parser.add_argument(
            "--replace", action="store_true", help="replace the workflow that has that key"
        )
        workflow_edits.add_move_option(parser)
        super().add_arguments(parser)

    def edit(self, **options: Any) -> Edit:
        files, key = options["files"], options["key"]
        if key and len(files) > 1:
            raise Invalid("--key names one workflow, so it takes one file")
        saves: dict[str, SaveWorkflow] = {}
        for file in files:
            save = read_import(str(file), read_bytes(file), key=key, replace=options["replace"])
            if options["replace"] and not save.replacing:
                self.stderr.write(nothing_to_replace(save.spec))
            with naming(str(file)):
                if save.spec.key in saves:
                    raise Invalid(f'an earlier file also has the key "{save.spec.key}"')
                saves[save.spec.key] = workflow_edits.with_moves(save, options["move"])
        self.saves = list(saves.values())
        self.reports = any(save.replacing for save in self.saves)
        return Batch(self.saves)

    def done(self, changes: list[Change]) -> None:
        for save in self.saves:
            self._report(save.spec)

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
