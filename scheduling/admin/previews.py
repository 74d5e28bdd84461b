"""The planner's moves, arranged for a person to read."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from scheduling.operations.previewing import preview
from scheduling.planner.moves import Move
from workflows.definition import locate
from workflows.models import Project
from workflows.selection import SelectionCache

MOST_PROJECTS = 25  # each costs a plan


def foresee(project: Project, edit: Callable[[], object]) -> dict[str, Any]:
    foreseen = preview(project, edit)
    staying = defaultdict(list)
    for key, why in foreseen.staying.items():
        staying[why].append(key)
    return {
        "project": project,
        "routes": routes(foreseen.moves),
        "starting": foreseen.starting,
        "staying": sorted(staying.items(), key=lambda group: -len(group[1]))[:20],
        "staying_count": len(foreseen.staying),
    }


def routes(moves: Sequence[Move]) -> list[dict[str, Any]]:
    """The tasks, grouped by where each stands and where its last move leaves it."""
    first = {move.task.key: move.origin.id for move in reversed(moves)}
    last = {move.task.key: move.target.id for move in moves}
    grouped = defaultdict(list)
    for key, target in last.items():
        grouped[first[key], target].append(key)
    workflows = SelectionCache().workflows()
    return [
        {"ends": [locate(workflows, column_id) for column_id in ends], "tasks": keys}
        for ends, keys in grouped.items()
    ]
