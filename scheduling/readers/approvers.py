"""The groups that requirements name as approvers, and the tasks that wait for them."""

from typing import Any, NamedTuple

from workflows.models import Rule, Task
from workflows.rules import approvers_in


def groups_of(user: Any) -> set[str]:
    return set(user.groups.values_list("name", flat=True))


def is_approver(user: Any, task: Task) -> bool:
    """Such a user may see and decide the task, even outside their team."""
    approvers = approvers_in(task.required)
    return bool(approvers) and not groups_of(user).isdisjoint(approvers)


class Awaited(NamedTuple):
    """The ids of the tasks that await approvers."""

    mine: list[int]  # the user is one of those that are missing
    others: list[int]

    @classmethod
    def of(cls, user: Any) -> "Awaited":
        found = cls([], [])
        if not Rule.objects.exclude(approvers="").exists():
            return found
        groups = groups_of(user)
        asking = Task.objects.filter(finished=False, started=True, awaiting_approval=True)
        for pk, required, given in asking.values_list("id", "required", "approved_for"):
            if missing := set(approvers_in(required)).difference(given.splitlines()):
                (found.mine if missing & groups else found.others).append(pk)
        return found
