"""Taking back several changes at once, newest first: selections, rules and default workflows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from scheduling.edits import rules
from scheduling.edits import selections as switching
from scheduling.edits.configs import undo_default_workflow
from scheduling.edits.previewing import (
    Alter,
    Fate,
    Preview,
    chain,
    preview_change,
)
from scheduling.planner.state import Snapshot
from scheduling.tasks import selections
from scheduling.tasks.selections import Switch, Undone
from workflows.exceptions import Conflict
from workflows.locks import locked_projects
from workflows.models import Change, Project
from workflows.rules import RuleSpec


def undo_changes(changes: Sequence[Change], *, actor: str, previewed: str | None) -> list[Undone]:
    """Undo all or none, provided that it still does what the preview of this fingerprint showed."""
    results = []
    with locked_projects(_projects_of(changes)):
        if previewed is not None:
            preview, _ = preview_undo(changes)
            preview.confirm(previewed)
        for change in changes:
            if change.subject == Change.Subject.CONFIG:
                undo_default_workflow(change, actor=actor)
            elif change.subject == Change.Subject.RULES:
                rules.undo_rules(change, actor=actor)
            else:
                results.append(selections.undo(change, actor=actor))
    return results


def preview_undo(changes: Sequence[Change]) -> tuple[Preview, list[Undone]]:
    """What `undo_changes` would do to tasks, and with each change of selections."""
    alters = []
    lists: dict[Project | None, list[RuleSpec]] = {}
    for change in changes:
        if change.subject == Change.Subject.CONFIG:
            alters.append(_with_old_default(change))
        elif change.subject == Change.Subject.RULES:
            if change.project not in lists:
                lists[change.project] = rules.read_rules(change.project)
            lists[change.project] = rules.rules_before(change, lists[change.project])
    alters += [rules.with_rules(project, restored) for project, restored in lists.items()]
    switches, left_alone, results = _plan_selections(changes)
    alters.append(switching.with_switches(switches))
    about = repr([change.pk for change in changes]) + switching.describe(switches)
    preview = preview_change(_projects_of(changes), chain(*alters), about=about)
    if not any(change.subject == Change.Subject.SELECTION for change in changes):
        return preview, results
    preview = switching.with_the_rest(preview, switches, Fate.RESELECTED)
    return switching.with_the_rest(preview, left_alone, Fate.LEFT_ALONE), results


def _plan_selections(
    changes: Sequence[Change],
) -> tuple[switching.Switches, switching.Switches, list[Undone]]:
    """The switches of all the changes together, the tasks left alone, and each change's result."""
    switches: dict[Project, dict[int, Switch]] = defaultdict(dict)
    left_alone: dict[Project, list[Switch]] = defaultdict(list)
    results = []
    for change in changes:
        if change.subject != Change.Subject.SELECTION or not change.project:
            continue
        so_far = switches[change.project]
        undone = selections.plan_undo(
            change.project,
            change,
            after=list(so_far.values()),
            undone_too=[other.pk for other in changes],
        )
        for switch in undone.switches:
            so_far[switch.task.pk] = so_far.get(switch.task.pk, switch)._replace(new=switch.new)
        left_alone[change.project] += undone.left_alone
        results.append(undone)
    return {p: list(some.values()) for p, some in switches.items()}, left_alone, results


def _with_old_default(change: Change) -> Alter:
    old, new = change.undo

    def alter(snapshot: Snapshot) -> Snapshot:
        if snapshot.project_id != change.project_id:
            return snapshot
        if snapshot.config.default_workflow_id != new:
            raise Conflict("the default workflow has been changed again since; it is left alone")
        if old not in snapshot.workflows:
            raise Conflict("the earlier default workflow has been deleted")
        return replace(snapshot, config=replace(snapshot.config, default_workflow_id=old))

    return alter


def _projects_of(changes: Sequence[Change]) -> set[int] | None:
    """None, which stands for all, if one of them changed the site's rules."""
    ids = {change.project_id for change in changes if change.project_id}
    if any(change.project_id is None for change in changes):
        return None
    return ids
