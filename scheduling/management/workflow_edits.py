"""What the commands that edit workflows share: finding one, and --move."""

from collections.abc import Sequence
from dataclasses import replace

from django.core.management import CommandParser

from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.relocating import displaced_columns
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.texts import counted
from workflows.exceptions import Conflict, Invalid
from workflows.limits import NAME, check_text
from workflows.lookup import find_workflow
from workflows.models import Workflow
from workflows.selection import SelectionCache


def add_move_option(parser: CommandParser) -> None:
    parser.add_argument(
        "--move",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="where the tasks of a removed column go",
    )


def with_moves(save: SaveWorkflow, pairs: Sequence[str]) -> SaveWorkflow:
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
                f'column "{column.key}" holds {counted(count, "task")}; '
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
