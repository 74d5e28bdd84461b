"""Which agents may take a task. Needs are text, one per line and in order.

A tick notes on each task what its next claim needs, so that a claim finds its own kind of work by
an index. The note only narrows the search: the claim then checks the task's real needs.
"""

from collections.abc import Collection
from typing import NamedTuple

from scheduling.planner import gates
from scheduling.planner.board import Board, Place
from scheduling.planner.state import TaskState

MAX_INDEXED = 5  # of one task's needs, as an entry of an index must be short


class Offer(NamedTuple):
    """What an agent says of itself when it claims."""

    has: str = ""
    only_needed: bool = False

    def covers(self, needs: str) -> bool:
        if not needs:
            return not self.only_needed
        return set(needs.splitlines()) <= set(self.has.splitlines())

    def __str__(self) -> str:
        """As rows keep it. No need has a semicolon."""
        return self.has + ";" * self.only_needed

    @classmethod
    def read(cls, text: str) -> "Offer":
        return cls(text.removesuffix(";"), text.endswith(";"))


def why_unmet(needs: str, offers: Collection[Offer]) -> str:
    """Why none of these agents could take such work, or "" if one could."""
    if any(offer.covers(needs) for offer in offers):
        return ""
    if not needs:
        return "Every recent agent leaves plain work alone" if offers else ""
    had = {need for offer in offers for need in offer.has.splitlines()}
    lacking = [need for need in needs.splitlines() if need not in had]
    if lacking:
        return f"No recent agent has {' or '.join(lacking)}"
    return f"No single recent agent has {listed(needs)}"


def listed(needs: str) -> str:
    return " and ".join(needs.splitlines())


def indexed(needs: str) -> str:
    return "\n".join(needs.splitlines()[:MAX_INDEXED])


def needs_to_note(board: Board) -> dict[int, str]:
    """By task, those that differ from what its row has."""
    found = {}
    for place in list(board.places.values()):
        steps_ask = any(step.needs for step in place.workflow.steps)
        known: dict[object, str] = {}  # many tasks are alike
        for task in map(board.tasks.__getitem__, place.tasks):
            if not (steps_ask or task.needs or task.required or task.claim_needs):
                continue
            selection = board.snapshot.selections[task.id]
            steps = selection and (selection.workflow_id, str(selection.step_ids))
            alike = (
                task.needs,
                task.required,
                task.planning,
                task.bound_for_id,
                task.merge_left,
                steps,
            )
            if alike not in known:
                known[alike] = indexed(_of_next_claim(board, task, place))
            if known[alike] != task.claim_needs and task.id not in board.snapshot.stand_ins:
                found[task.id] = known[alike]
    return found


def _of_next_claim(board: Board, task: TaskState, here: Place) -> str:
    if here.column.parking and not task.planning:
        here = gates.destination(board, task, here) or here
    return board.obligations(task, here).needs
