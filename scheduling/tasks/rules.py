"""Applying the rules to tasks without waiting for a tick. Whoever writes holds the lock."""

from collections.abc import Iterator, Mapping, Sequence

from scheduling import history
from scheduling.history import Entry
from scheduling.models import Event, Wake
from scheduling.planner.takeover import Followed, Reselection, RuleBook, follow_rules
from scheduling.tick.rules import note_facts, note_values, write_reselections
from scheduling.tick.snapshot import load_snapshot, open_column_ids
from scheduling.tick.wakes import wake
from workflows.exceptions import NotFound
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


def apply_saved_rules(project: Project, change: Change) -> None:
    """Look again at all open tasks, after this change of a list of rules."""
    try:
        (snapshot, changes, required), facts = _follow_rules(project.pk)
    except NotFound:
        return  # it has no config yet, and so no tasks that anything schedules
    write_reselections(project.pk, changes, snapshot.workflows, actor=change.actor, change=change)
    note_facts(facts)
    had = dict(_stored_requirements(list(required)))
    note_values("required", required)
    history.record(_requirement_entries(had, required), actor=change.actor, change=change)
    if changes or required:
        wake(project, Wake.Kind.EDITED)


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


def projects_that_rules_would_change() -> Iterator[int]:
    """Found one by one, and without a lock."""
    unfinished = Task.objects.filter(column__in=open_column_ids(SelectionCache().workflows()))
    configs = ProjectConfig.objects.filter(project__in=unfinished.values("project"))
    for project_id in list(configs.values_list("project", flat=True)):
        try:
            with consistent_reads():
                followed, facts = _follow_rules(project_id)
        except NotFound:
            continue
        if followed.reselected or followed.required or facts:
            yield project_id


def _follow_rules(project_id: int) -> tuple[Followed, dict[int, str]]:
    followed = follow_rules(load_snapshot(project_id, SelectionCache()))
    snapshot = followed.snapshot
    return followed, RuleBook.of(snapshot).facts_to_note(snapshot.tasks, snapshot.selections)
