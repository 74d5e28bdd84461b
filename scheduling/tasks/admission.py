"""Holding a move by hand to the same limits as a move by the tick."""

from collections.abc import Collection, Mapping

from django.utils import timezone

from scheduling.planner import gates
from scheduling.planner.board import Board
from scheduling.planner.state import Snapshot
from scheduling.readers.explain import in_words
from scheduling.texts import task_named
from scheduling.tick.window import load_window
from workflows.exceptions import Conflict
from workflows.selection import SelectionCache


def check_arrivals(
    project_id: int,
    had_slot: Mapping[int, bool],
    had_files: Collection[int] = (),
    starting: Collection[int] = (),
) -> None:
    """Raise Conflict if one of these tasks, just written into its column, had no right to enter.

    `had_slot` tells for each whether it took a slot before, and `had_files` are those that came
    from a working or review column. Those that are `starting` have never been in one. The caller's
    transaction rolls back.
    """
    if had_slot:
        check_on(load_window(project_id, SelectionCache()), had_slot, had_files, starting)


def check_on(
    snapshot: Snapshot,
    had_slot: Mapping[int, bool],
    had_files: Collection[int] = (),
    starting: Collection[int] = (),
) -> None:
    """The same, on a snapshot in which the tasks have arrived."""
    board = Board(snapshot, timezone.now())
    arrivals = [task for task in board.tasks.values() if task.id in had_slot]
    for task in arrivals:
        board.lift(task)
    # Those that had a slot or files keep them, so they are counted before any that needs them.
    arrivals.sort(key=lambda task: (not had_slot[task.id], task.id not in had_files))
    for task in arrivals:
        place = board.places[task.column_id]
        needed = gates.needed_in(place, had_slot[task.id], task.id in had_files)
        before = task._replace(started=task.id not in starting)
        waits = list(gates.bars(board, before, place, needed))
        if waits:
            why = ". ".join(in_words(wait, board) for wait in waits)
            raise Conflict(f'{task_named(task.key)} cannot enter "{place.column.name}". {why}.')
        board.put(task)
