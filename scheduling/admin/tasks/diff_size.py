"""How much there is to read of each task that awaits approval."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from django.db.models import Case, TextField, Value, When

from scheduling import texts
from scheduling.models import Branch
from scheduling.texts import counted
from workflows import limits
from workflows.models import Task


def annotate_diff_size(tasks: Collection[Task]) -> None:
    """Give each its `diff_size`, in words. One query."""
    sizes = {}
    branches = Branch.objects.filter(task__in=[task.pk for task in tasks])
    uncounted = Case(When(file_counts=[], then="diff"), default=Value(""), output_field=TextField())
    for task_id, files, counts, diff in branches.values_list(
        "task", "files", "file_counts", uncounted
    ):
        if files or counts or diff:
            sizes[task_id] = _size(files, counts, diff)
    for task in tasks:
        task.diff_size = sizes.get(task.pk, "")


def _size(files: list[str], counts: list[dict[str, Any]], diff: str) -> str:
    """The diff is read only for an agent that reports no counts."""
    lines = (line for line in diff.split("\n") if not line.startswith(("+++ ", "--- ")))
    signs = Counter(line[:1] for line in lines)
    for each in counts:
        signs.update({"+": each["added"], "-": each["removed"]})
    size = f"+{signs['+']:,} \N{MINUS SIGN}{signs['-']:,}"
    if texts.was_cut(diff) or len(counts) > limits.FILES:
        size = f"over {size}"
    if files:
        size += f" in {counted(len(files), 'file')}"
    return size
