"""Writing approvals. Whoever writes holds the project's lock, and sets `Task.approved`."""

from collections.abc import Sequence

from scheduling.bulk import insert_rows
from scheduling.models import Approval, Branch
from workflows.lookup import batches


def record(task_ids: Sequence[int], *, actor: str) -> None:
    """Each is of the commit that was last reported, which is the one that its page showed."""
    for some in batches(task_ids):
        tips = dict(Branch.objects.filter(task__in=some).values_list("task", "commit"))
        insert_rows([Approval(task_id=pk, actor=actor, commit=tips.get(pk, "")) for pk in some])
