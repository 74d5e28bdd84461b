"""Who approves, what they saw, and the record of it. Whoever writes holds the project's lock."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from scheduling.bulk import insert_rows
from scheduling.models import Approval, Branch
from scheduling.tasks.versions import Versions, check_versions
from scheduling.texts import task_named
from workflows.exceptions import Invalid, Stale
from workflows.lookup import batches
from workflows.models import Task

SHORTEST_COMMIT = 7  # characters that may stand for a whole one


class Approver(NamedTuple):
    """What is known of whoever acts, in case the action is an approval."""

    groups: Collection[str] = ()  # by name, those that they are a member of
    commit: str = ""  # that they saw
    versions: Versions = None  # or else these


UNKNOWN = Approver()


def check_seen(tasks: Sequence[Task], approver: Approver) -> None:
    """Refuse an approval of anything but what its author saw. Of code, they must say what."""
    check_versions(tasks, approver.versions)
    for task in tasks:
        if approver.commit:
            _check_commit(task, approver.commit)
        elif task.has_code and task.key not in (approver.versions or ()):
            raise Invalid(
                f"{task_named(task.key)} has code, so its approval must name the commit or the "
                "version "
                "that you saw; look at its diff first"
            )


def _check_commit(task: Task, seen: str) -> None:
    tip = _tips([task.pk]).get(task.pk, "")
    if seen != tip and not (len(seen) >= SHORTEST_COMMIT and tip.startswith(seen)):
        raise Stale(
            f"{task_named(task.key)} is at {tip[:12] or 'no commit'}, not {seen[:12]}; look at its "
            "diff again. "
            "Nothing was changed."
        )


def record(task_ids: Sequence[int], *, actor: str) -> None:
    """Each is of the commit that was last reported."""
    for some in batches(task_ids):
        tips = _tips(some)
        insert_rows([Approval(task_id=pk, actor=actor, commit=tips.get(pk, "")) for pk in some])


def _tips(task_ids: Sequence[int]) -> dict[int, str]:
    return dict(Branch.objects.filter(task__in=task_ids).values_list("task", "commit"))
