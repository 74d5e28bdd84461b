"""Applying the rules to tasks without waiting for a tick. Whoever writes holds the lock."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from scheduling import history
from scheduling.history import Entry
from scheduling.models import Event, Wake
from scheduling.planner.takeover import Followed, Reselection, RuleBook, follow_rules
from scheduling.tick.rules import (
    note_facts,
    note_values,
    write_reselections,
    write_reselections_by_project,
)
from scheduling.tick.snapshot import load_snapshots, open_column_ids, project_groups
from scheduling.tick.wakes import on_change, wake
from workflows.definition import WorkflowSpec
from workflows.locks import consistent_reads
from workflows.lookup import batches
from workflows.models import Change, Project, ProjectConfig, Rule, Task
from workflows.rules import RuleSpec, read_requirements
from workflows.selection import SelectionCache


def chooser_for(project: Project, selections: SelectionCache) -> RuleBook:
    """The project's rules and the site's, as they are now."""
    return RuleBook(Rule.objects.tried_in(project.pk).specs(), project.key, selections.workflows())


def apply_rules(
    project: Project, task_ids: Sequence[int], *, actor: str, changed: bool = True
) -> None:
    """Look again at tasks whose labels, priority or files have just been written.

    Tasks that have only been made or started are passed with `changed` false: the rules then note
    their facts, so as to know a later change by raw SQL.
    """
    if task_ids and (rules := Rule.objects.tried_in(project.pk).specs()):
        _apply(rules, project, task_ids, actor, changed=changed)


def apply_report(project: Project, before: Task, *, actor: str) -> None:
    """The same, after an agent's report of its files. `before` is the task's row without it.

    The report can take no requirement away.
    """
    rules = Rule.objects.tried_in(project.pk).specs()
    if not rules:
        return
    book = RuleBook(rules, project.key, SelectionCache().workflows())
    after = Task.objects.defer("description").get(pk=before.pk)
    Task.objects.filter(pk=after.pk).update(required=book.required_of(after, before_report=before))
    _apply(rules, project, [after.pk], actor, by_agent=True)


def _apply(
    rules: Sequence[RuleSpec],
    project: Project,
    task_ids: Sequence[int],
    actor: str,
    *,
    changed: bool = True,
    by_agent: bool = False,
) -> None:
    selections = SelectionCache()
    book = RuleBook(rules, project.key, selections.workflows())
    unfinished = Task.objects.filter(column__in=open_column_ids(book.workflows))
    for some in batches(task_ids):
        tasks = list(unfinished.filter(id__in=some).defer("description"))
        current = selections.selections([task.pk for task in tasks])
        changes = []
        if changed:
            for task in tasks:
                wanted = book.after_change(task, current[task.pk], by_agent=by_agent)
                changes.append(Reselection(task.pk, current[task.pk], wanted))
        changes = [change for change in changes if change.new != change.old]
        write_reselections(project.pk, changes, book.workflows, actor=actor)
        note_facts(book.facts_to_note(tasks, current | {c.task_id: c.new for c in changes}))
        note_values("required", book.requirements_to_note(tasks))
        if changes:
            wake(project, Wake.Kind.EDITED, [change.task_id for change in changes])


def apply_saved_rules(project_ids: Collection[int], change: Change) -> None:
    """Look again at all open tasks of these projects, after this change of a list of rules."""
    reselected, required, facts, woken = {}, {}, {}, []
    workflows: Mapping[int, WorkflowSpec] = {}
    for followed, its_facts in _follow_rules(project_ids):
        pk, workflows = followed.snapshot.project_id, followed.snapshot.workflows
        reselected[pk] = followed.reselected
        required.update(followed.required)
        facts.update(its_facts)
        if followed.reselected or followed.required:
            woken.append(pk)
    write_reselections_by_project(reselected, workflows, actor=change.actor, change=change)
    note_facts(facts)
    had = dict(_stored_requirements(list(required)))
    note_values("required", required)
    history.record(_requirement_entries(had, required), actor=change.actor, change=change)
    if woken:
        on_change(woken)


def _stored_requirements(task_ids: Sequence[int]) -> Iterator[tuple[int, str]]:
    for some in batches(task_ids):
        yield from Task.objects.filter(id__in=some).values_list("id", "required")


def _requirement_entries(old: Mapping[int, str], new: Mapping[int, str]) -> Iterator[Entry]:
    """So that a change lists the tasks that it has given a requirement, or freed of one."""
    for task_id in new:
        before, after = (
            ", ".join(each.name for each in read_requirements(texts[task_id])) or "none"
            for texts in (old, new)
        )
        if before != after:
            values = {"requirements": (before, after)}
            yield Entry(task_id, Event.Kind.EDITED, "changed its requirements", values=values)


def projects_that_rules_would_change() -> Iterator[list[int]]:
    """Found a few at a time, and without a lock."""
    columns = open_column_ids(SelectionCache().workflows())
    for group in project_groups(ProjectConfig.objects.order_by("project_id"), columns):
        with consistent_reads():
            found = [
                followed.snapshot.project_id
                for followed, facts in _follow_rules(group)
                if followed.reselected or followed.required or facts
            ]
        if found:
            yield found


def _follow_rules(project_ids: Collection[int]) -> Iterator[tuple[Followed, dict[int, str]]]:
    for followed in map(follow_rules, load_snapshots(project_ids)):
        snapshot = followed.snapshot
        yield followed, RuleBook.of(snapshot).facts_to_note(snapshot.tasks, snapshot.selections)
