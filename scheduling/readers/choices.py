"""Why a task follows its workflow, in words: a person, a rule and its reasons, or the default."""

from collections.abc import Sequence

from scheduling.planner.takeover import RuleBook
from workflows.models import Project, Rule, Task
from workflows.records import Selection
from workflows.selection import SelectionCache


def why_workflows(tasks: Sequence[Task], selections: SelectionCache) -> dict[int, str]:
    """By task, one sentence. Rules are read only if one chose, and once per project."""
    books: dict[int, RuleBook] = {}
    sentences = {}
    for task in tasks:
        selection = selections.selection(task.pk)
        if selection is None:
            sentences[task.pk] = "It is the project's default."
        elif not selection.rule:
            sentences[task.pk] = "A person chose it."
        else:
            if task.project_id not in books:
                key = Project.objects.values_list("key", flat=True).get(pk=task.project_id)
                rules = Rule.objects.tried_in(task.project_id).specs()
                books[task.project_id] = RuleBook(rules, key, {})
            sentences[task.pk] = _by_rule(task, selection, books[task.project_id])
    return sentences


def _by_rule(task: Task, selection: Selection, book: RuleBook) -> str:
    chose = f'The rule "{selection.rule}" chose it'
    if selection.site_rule:
        chose = f'The site\'s rule "{selection.rule}" chose it'
    stays = "the next tick looks again"
    if task.started or task.finished:
        stays = "the task has started, so it stays"
    rule = book.rule_behind(selection)
    if rule is None:
        return f"{chose}. That rule has been removed; {stays}."
    if not book.meets_conditions(rule, task) or not book.in_share(rule, task):
        return f"{chose}. That rule no longer matches; {stays}."
    if rule.workflow_id != selection.workflow_id:
        return f"{chose}. That rule now names another workflow; {stays}."
    return f"{chose}: {', and '.join(book.reasons(rule, task))}."
