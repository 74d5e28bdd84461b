"""Where an action would be more than its name says, and who may decide outside their team."""

from typing import NamedTuple

from django.http import HttpRequest

from scheduling.readers.approvers import is_approver
from scheduling.readers.obligations import obligations_of
from scheduling.tasks.passage import skips_approval
from scheduling.texts import task_named
from workflows.models import Task
from workflows.selection import SelectionCache


class Confirmation(NamedTuple):
    text: str
    button: str
    field: str  # that the confirmed form carries


def as_approver(request: HttpRequest, task_id: int) -> Task | None:
    """The task, if a requirement names the user as one of its approvers."""
    task = Task.objects.filter(pk=task_id).exclude(required="").first()
    return task if task and is_approver(request.user, task) else None


def to_review_first(request: HttpRequest, action: str, tasks: list[Task]) -> list[Task]:
    """Those that clearing would approve, and those with code that a list would approve."""
    if action == "approve" and "version" not in request.POST:
        return [task for task in tasks if task.has_code]
    if action != "clear":
        return []
    selections = SelectionCache()
    selections.prime(tasks)
    return [task for task in tasks if obligations_of(task, selections).clearing_approves]


def before_moving(request: HttpRequest, task: Task) -> Confirmation | None:
    """What the operator has yet to agree to, since the move would record their word."""
    obligations = obligations_of(task, SelectionCache())
    workflow, here = obligations.workflow, obligations.column
    columns = {column.key: column for column in (*workflow.columns, *obligations.followed.columns)}
    target = columns.get(request.POST.get("column", ""))
    if here.terminal or target is None or not (target.terminal or target in workflow.after(here)):
        return None
    skips, asked = skips_approval(obligations, target), None
    if skips and not obligations.has_code:
        text = (
            f"Moving {task_named(task.key)} to {target.name} approves its work. To discard the "
            "work, cancel the task instead."
        )
        asked = Confirmation(text, f"Approve and move {task_named(task.key)}", "approving")
    elif target.terminal and obligations.must_merge and not (skips and obligations.why_reviewed):
        text = (
            f"The code of {task_named(task.key)} is not merged. Go on only if you have merged it "
            "yourself. "
            "To discard the code, cancel the task instead."
        )
        asked = Confirmation(text, "I merged it by hand", "merged_by_hand")
    return None if asked is None or asked.field in request.POST else asked
