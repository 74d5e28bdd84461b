"""How much there is to read of each task that awaits approval."""

from collections import Counter
from collections.abc import Collection

from scheduling.admin.common.pages import counted
from scheduling.models import Branch
from workflows import limits
from workflows.models import Task


def annotate_diff_size(tasks: Collection[Task]) -> None:
    """Give each its `diff_size`, in words. One query."""
    sizes = {}
    branches = Branch.objects.filter(task__in=[task.pk for task in tasks])
    for task_id, files, diff in branches.values_list("task", "files", "diff"):
        if files or diff:
            sizes[task_id] = _size(files, diff)
    for task in tasks:
        task.diff_size = sizes.get(task.pk, "")


def _size(files: list[str], diff: str) -> str:
    lines = (line for line in diff.split("\n") if not line.startswith(("+++ ", "--- ")))
    signs = Counter(line[:1] for line in lines)
    size = f"+{signs['+']:,} \N{MINUS SIGN}{signs['-']:,}"
    if len(diff) >= limits.TEXT:  # it was cut
        size = f"over {size}"
    if files:
        size += f" in {counted(len(files), 'file')}"
    return size
