"""What the commands that edit workflows share: their options, the preview, and making the edit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.core.management import CommandParser

from scheduling.edits.differences import as_lines
from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.edits import WorkflowPreview, edit_workflows, preview_workflows
from scheduling.edits.workflows.proposals import Proposal, Save
from scheduling.edits.workflows.relocating import displaced_columns
from scheduling.management import base
from scheduling.management.previews import preview_json, print_preview
from workflows.exceptions import Conflict, Invalid
from workflows.limits import NAME, check_text
from workflows.lookup import find_workflow
from workflows.models import Workflow
from workflows.selection import SelectionCache


class Command(base.Command):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="show it, change nothing")
        parser.add_argument("--json", action="store_true")

    def edit(self, proposals: Sequence[Proposal], *, dry_run: bool, json: bool) -> None:
        """Make the edit, unless it is a dry run, and print its preview."""
        preview = preview_workflows(proposals)
        if not dry_run:
            edit_workflows(proposals, actor=self.actor)
        if json:
            self.print_json(_as_json(preview) | {"applied": not dry_run})
        elif dry_run:
            self._print(preview)
            self.say("\nDry run, nothing changed.")
        elif any(proposal.workflows for proposal in proposals):
            self._print(preview)
            self.say("")

    def _print(self, preview: WorkflowPreview) -> None:
        lines = list(as_lines(preview.differences))
        for project, what in preview.leaving:
            lines.append(f"In {project}, {what} is set aside until its step or column returns.")
        for project, what in preview.returning:
            lines.append(f"In {project}, {what} comes back.")
        if lines:
            self.say("\n".join(lines) + "\n\n")
        print_preview(self, preview.tasks)


def _as_json(preview: WorkflowPreview) -> dict[str, Any]:
    return {
        "differences": [difference._asdict() for difference in preview.differences],
        "overrides_set_aside": [override._asdict() for override in preview.leaving],
        "overrides_returning": [override._asdict() for override in preview.returning],
        "tasks": preview_json(preview.tasks),
    }


def add_move_option(parser: CommandParser) -> None:
    parser.add_argument(
        "--move",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="where the tasks of a removed column go",
    )


def with_moves(save: Save, pairs: Sequence[str]) -> Save:
    """The save with the destinations that `--move` gives, or raise Refused if it needs more."""
    moves = {}
    for pair in pairs:
        old, _, new = pair.partition("=")
        if not old or not new:
            raise Invalid(f'--move takes OLD=NEW, not "{pair}"')
        moves[old] = new
    if save.replacing is None:
        return save
    destinations = {}
    for column, count in displaced_columns(save.replacing.spec(), save.spec).items():
        target = moves.get(column.key) or moves.get(column.name)
        if target is None:
            raise Conflict(
                f'column "{column.key}" holds {count:,} task(s); '
                f"say where they go, with --move {column.key}=NEW"
            )
        destinations[column.key] = target
    return replace(save, destinations=destinations)


def stored_workflow(name: str) -> Workflow:
    found = find_workflow(SelectionCache().workflows().values(), name)
    return Workflow.objects.get(pk=found.id)


def key_with_history(name: str) -> str:
    """The key of the workflow that has this key or name, or of a deleted one that had this key."""
    check_text("the workflow", name, NAME)
    if revisions.history(name).exists():
        return name
    return stored_workflow(name).key
