"""Saving a project's list of rules or, where the project is None, the site's; and undoing that."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace

from django.utils import timezone

from scheduling.edits.previewing import Alter, Preview, preview_change
from scheduling.edits.rule_fields import check_rules
from scheduling.models import Wake
from scheduling.planner.state import Snapshot
from scheduling.planner.takeover import RuleBook, follow_rules
from scheduling.tasks.selections import mark_undone
from scheduling.tick.rules import note_facts, write_reselections
from scheduling.tick.snapshot import load_snapshot
from scheduling.tick.wakes import wake
from workflows.exceptions import Conflict, NotFound, Stale
from workflows.locks import locked_projects
from workflows.models import Change, Project, Rule, Step
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache
from workflows.titles import titles

MAX_TOLD_CHANGES = 5


def read_rules(project: Project | None) -> list[RuleSpec]:
    """The list as it could be saved again: without steps that their workflow has lost."""
    return _with_known_steps(Rule.objects.filter(project=project).specs())


def rules_version(rules: Sequence[RuleSpec]) -> str:
    """Made from the rules themselves, so that it changes with them however they are written."""
    return hashlib.sha256(repr([_content(rule) for rule in rules]).encode()).hexdigest()[:16]


def projects_ruled(project: Project | None) -> list[int] | None:
    """The ids of the projects in which the list is tried. None: all of them."""
    if project is None:
        return None
    return [project.pk]


def save_rules(
    project: Project | None,
    rules: Sequence[RuleSpec],
    *,
    actor: str,
    version: str | None = None,
    is_undo: bool = False,
) -> Change | None:
    """Replace the list, provided that it is still at `version`, and apply it to the open tasks.

    Returns the change, which `undo_rules` can take back, or None if there was nothing to change.
    """
    with locked_projects(projects_ruled(project)) as projects:
        if project and not projects:
            raise NotFound(f'project "{project.key}" no longer exists')
        old = read_rules(project)
        new = check_rules(rules, SelectionCache().workflows().values())
        if new == old:
            return None
        check_version(project, old, version)
        Rule.objects.filter(project=project).delete()
        Rule.objects.bulk_create(_row(project, n, rule) for n, rule in enumerate(new))
        summary, values = differences(by_title(old), by_title(new))
        change = Change.objects.create(
            subject=Change.Subject.RULES,
            project=project,
            actor=actor,
            summary=f"undo: {summary}" if is_undo else summary,
            values=values,
            undo={"old": [asdict(rule) for rule in old], "new": rules_version(new)},
            is_undo=is_undo,
        )
        for each in projects:
            _apply(each, change)
    return change


def check_version(project: Project | None, stored: Sequence[RuleSpec], version: str | None) -> None:
    """Raise Stale, naming the saves since, unless the stored list is the one that was seen."""
    if version in (None, rules_version(stored)):
        return
    told = []
    changes = Change.objects.filter(subject=Change.Subject.RULES, project=project)
    for change in changes[:MAX_TOLD_CHANGES]:
        if change.undo["new"] == version:
            break
        at = timezone.localtime(change.at)
        told.append(f"{change.summary} ({change.actor}, {at:%b %d %H:%M})")
    since = "; ".join(reversed(told)) or "they were edited in the database"
    raise Stale(f"these rules have changed since you opened them: {since}")


def preview_rules(project: Project | None, rules: Sequence[RuleSpec]) -> Preview:
    """What `save_rules` would do to tasks."""
    about = rules_version(read_rules(project)) + rules_version(rules)
    return preview_change(projects_ruled(project), with_rules(project, rules), about=about)


def with_rules(project: Project | None, rules: Sequence[RuleSpec]) -> Alter:
    """What `save_rules` does to a snapshot, for a preview."""

    def alter(snapshot: Snapshot) -> Snapshot:
        if project and project.pk != snapshot.project_id:
            return snapshot
        checked = check_rules(rules, snapshot.workflows.values())
        new = [replace(rule, site=project is None) for rule in checked]
        if project:
            return replace(snapshot, rules=[*new, *(r for r in snapshot.rules if r.site)])
        return replace(snapshot, rules=[*(r for r in snapshot.rules if not r.site), *new])

    return alter


def rules_before(change: Change, current: Sequence[RuleSpec]) -> list[RuleSpec]:
    """The list that the change replaced, or raise Conflict if `current` is not what it left."""
    if rules_version(current) != change.undo["new"]:
        raise Conflict("these rules have been changed again since; undo the later change first")
    workflows = SelectionCache().workflows()
    rules = []
    for stored in change.undo["old"]:
        rule = RuleSpec(**stored)
        if rule.workflow_id not in workflows:
            raise Conflict(
                f'rule "{rule.name}" named the workflow "{rule.workflow}", which is gone'
            )
        rules.append(replace(rule, workflow=workflows[rule.workflow_id].key))
    return _with_known_steps(rules)


def undo_rules(change: Change, *, actor: str) -> None:
    """Restore the list that a change replaced. Tasks that have started stay where they are."""
    with locked_projects(projects_ruled(change.project)):
        mark_undone(change)
        rules = rules_before(change, read_rules(change.project))
        save_rules(change.project, rules, actor=actor, is_undo=True)


def by_title(rules: Sequence[RuleSpec]) -> list[RuleSpec]:
    """For showing only: with each workflow called as the pages call it."""
    names = titles()
    return [replace(rule, workflow=names[rule.workflow_id]) for rule in rules]


def differences(
    old: Sequence[RuleSpec], new: Sequence[RuleSpec]
) -> tuple[str, list[tuple[str, str, str]]]:
    """A summary, and the old and new value of each thing that differs."""
    before, after = {rule.name: rule for rule in old}, {rule.name: rule for rule in new}
    done, values = [], []
    for name in before | after:
        if before.get(name) == after.get(name):
            continue
        values.append((f"Rule “{name}”", str(before.get(name, "")), str(after.get(name, ""))))
        if name not in before:
            done.append(f'added the rule "{name}"')
        elif name not in after:
            done.append(f'removed the rule "{name}"')
        else:
            done.append(f'changed the rule "{name}"')
    if [name for name in before if name in after] != [name for name in after if name in before]:
        values.append(("Order of the rules", ", ".join(before), ", ".join(after)))
        done.append("reordered the rules")
    return "; ".join(done), values


def _apply(project: Project, change: Change) -> None:
    try:
        stored = load_snapshot(project.pk, SelectionCache())
    except NotFound:
        return  # it has no config yet, and so no tasks that anything schedules
    snapshot, changes = follow_rules(stored)
    write_reselections(project.pk, changes, snapshot.workflows, actor=change.actor, change=change)
    note_facts(RuleBook.of(snapshot).facts_to_note(snapshot.tasks, snapshot.selections))
    if changes:
        wake(project, Wake.Kind.EDITED)


def _with_known_steps(rules: list[RuleSpec]) -> list[RuleSpec]:
    choosing = [rule.workflow_id for rule in rules if rule.steps]
    steps = Step.objects.filter(workflow__in=choosing, optional=True)
    known = list(steps.values_list("workflow", "key"))
    for position, rule in enumerate(rules):
        if rule.steps:
            kept = (key for pk, key in known if pk == rule.workflow_id and key in rule.steps)
            rules[position] = replace(rule, steps=tuple(kept))
    return rules


def _content(rule: RuleSpec) -> list[object]:
    conditions = [list(rule.labels), list(rule.priorities), list(rule.files), rule.share]
    return [rule.name, conditions, rule.workflow_id, rule.selection.step_ids]


def _row(project: Project | None, position: int, rule: RuleSpec) -> Rule:
    return Rule(
        project=project,
        position=position,
        name=rule.name,
        labels="\n".join(rule.labels),
        priorities="\n".join(rule.priorities),
        files="\n".join(rule.files),
        share=rule.share,
        workflow_id=rule.workflow_id,
        step_ids=rule.selection.step_ids,
    )
