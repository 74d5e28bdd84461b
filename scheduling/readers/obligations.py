"""What is required of tasks, and who has approved them, from their rows."""

from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from scheduling.models import Approval, Branch
from scheduling.planner.choosing import Chooser
from scheduling.planner.obligations import Obligations, asked_by
from scheduling.planner.state import TaskState
from workflows.models import Rule, Task
from workflows.rules import read_requirements
from workflows.selection import SelectionCache, resolve_workflow


def obligations_of(task: Task, selections: SelectionCache) -> Obligations:
    workflow, column = selections.locate(task.project_id, task.column_id)
    followed = resolve_workflow(task, selections).workflow
    return Obligations(
        TaskState.of(task), workflow, column, followed, selections.selection(task.pk)
    )


def standing_approvals(
    tasks: Sequence[Task], selections: SelectionCache
) -> dict[int, dict[str, Any]]:
    """By task, as its JSON has it. None stands while approvers are missing."""
    approved = [t.pk for t in tasks if t.approved and not obligations_of(t, selections).owed]
    rows = Approval.objects.filter(task__in=approved)
    return {
        row.task_id: {"by": row.actor, "at": row.at, "commit": row.commit or None} for row in rows
    }


def requirements_in_words(task: Task, selections: SelectionCache) -> list[str]:
    """One sentence for each: what is required, by which rule, and why that applies."""
    requirements = read_requirements(task.required)
    if not requirements:
        return []
    chooser = Chooser(Rule.objects.tried_in(task.project_id).specs(), "")
    matching = {rule.requirement.identity: rule for rule in chooser.matches(task).requirements}
    sentences = []
    for each in requirements:
        if each.auto_merge:
            obligations = obligations_of(task, selections)
            if not (obligations.why_approval or obligations.approvers):  # these outrank a waiver
                sentences.append(
                    f'The waiver "{each.name}" lets its code be merged without approval.'
                )
            continue
        why = "the task matched that rule earlier"
        if each.identity in matching:
            why = ", and ".join(chooser.reasons(matching[each.identity], task))
        sentences.append(f'The rule "{each.name}" requires {each.demands()}: {why}.')
    return sentences


def approval_in_words(
    task: Task, selections: SelectionCache, waiting: Sequence[dict[str, Any]]
) -> list[str]:
    """Who approved what, or else why the last approval ended.

    And why one is owed, unless `requirements_in_words` or the reasons in `waiting` say so.
    """
    obligations = obligations_of(task, selections)
    if task.epic or (not task.approved and (obligations.column.terminal or not obligations.owed)):
        return []
    sentences = []
    told = any(obligations.owed in wait["text"] for wait in waiting)
    told = told or obligations.owed in map(asked_by, obligations.requirements)
    if obligations.owed and not told and not obligations.column.terminal:
        sentences.append(f"A person must approve this task, because {obligations.owed}.")
    latest = task.approvals.last()
    if latest is None:
        return sentences
    what = f"commit {latest.commit[:8]}" if latest.commit else "it"
    given = f"{latest.actor} approved {what} on {timezone.localtime(latest.at):%b %d, %H:%M}"
    if task.approved:
        groups = " and ".join(task.approved_for.splitlines())
        return [*sentences, f"{given}.", *([f"It is approved for {groups}."] if groups else [])]
    tip = Branch.objects.filter(task=task).values_list("commit", flat=True).first() or ""
    if tip != latest.commit:
        return [*sentences, f"{given}, but its branch is now at {tip[:8] or 'no commit'}."]
    return [*sentences, f"{given}, but it has since gone back to work or been reopened."]
