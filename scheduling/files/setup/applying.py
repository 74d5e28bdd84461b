"""Applying a set-up file: first, without a lock, all that it would do; then all of it, or none."""

from dataclasses import dataclass

from scheduling.edits.differences import Difference
from scheduling.edits.previewing import Preview, chain, preview_change
from scheduling.edits.rules import read_rules, save_rules, with_rules
from scheduling.edits.workflows.edits import Prepared, prepare
from scheduling.edits.workflows.overrides import Override
from scheduling.edits.workflows.proposals import Save
from scheduling.edits.workflows.saving import locked_workflows
from scheduling.files.setup.project_changes import (
    ProjectChange,
    checked_rules,
    project_change,
    rule_differences,
)
from scheduling.files.setup.reading import Setup
from scheduling.files.setup.workflow_changes import Moves, workflow_saves
from scheduling.planner.state import Snapshot
from workflows.exceptions import Problems
from workflows.models import Project
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache
from workflows.validation import warnings_about


@dataclass(frozen=True)
class Application:
    saves: list[Save]
    site_rules: list[RuleSpec] | None  # None, if they stay as they are
    projects: list[ProjectChange]
    differences: dict[str, list[Difference]]  # by the title of each thing that changes
    leaving: list[Override]  # the overrides that a removed step or column sets aside
    returning: list[Override]
    tasks: Preview

    @property
    def warnings(self) -> list[str]:
        return [
            f'workflow "{save.spec.key}": {warning}'
            for save in self.saves
            for warning in warnings_about(save.spec)
        ]

    def make(self, *, actor: str) -> None:
        """A workflow that somebody has saved since the preview makes it Stale."""
        workflow_ids = [workflow.pk for save in self.saves for workflow in save.workflows]
        projects = Project.objects.all()
        if self.site_rules is None:
            projects = projects.filter(key__in=[change.project.key for change in self.projects])
        with locked_workflows(workflow_ids, list(projects.values_list("id", flat=True))):
            for save in self.saves:
                save.make(actor=actor)
            for change in self.projects:
                change.make(actor=actor)
            if self.site_rules is not None:
                save_rules(None, self.site_rules, actor=actor)


def preview_setup(setup: Setup, moves: Moves) -> Application:
    """What the file would change, and what that would do to tasks, or raise Refused."""
    saves = workflow_saves(setup.workflows, moves)
    prepared = prepare(saves)
    workflows = {workflow.key: workflow for workflow in SelectionCache().workflows().values()}
    workflows |= {save.spec.key: save.spec for save in saves}
    differences = {
        f"Workflow {save.spec.key}": each.differences
        for save, each in zip(saves, prepared, strict=True)
    }

    problems, site_rules, projects = Problems(), None, []
    if setup.rules is not None:
        with problems.noting():
            wanted = checked_rules(setup.rules, workflows.values())
            if wanted != read_rules(None):
                site_rules = wanted
                differences["The site's rules"] = rule_differences(read_rules(None), wanted)
    returning = [override for each in prepared for override in each.returning]
    for entry in setup.projects:
        with problems.noting():
            change = project_change(entry, workflows.values())
            if change.differences:
                differences[f"Project {entry.key}"] = change.differences
            # An override that comes back with its step is subject to the file's maps, too.
            if change.differences or any(each.project == entry.key for each in returning):
                projects.append(change)
    problems.refuse_if_any()

    leaving = [override for each in prepared for override in each.leaving]
    tasks = _effect_on_tasks(prepared, site_rules, projects)
    return Application(saves, site_rules, projects, differences, leaving, returning, tasks)


def _effect_on_tasks(
    prepared: list[Prepared], site_rules: list[RuleSpec] | None, projects: list[ProjectChange]
) -> Preview:
    changes = {change.project.pk: change for change in projects if change.project.pk}

    def alter_project(snapshot: Snapshot) -> Snapshot:
        if snapshot.project_id in changes:
            return changes[snapshot.project_id].alter(snapshot)
        return snapshot

    alter = chain(*(each.alter for each in prepared), alter_project)
    if site_rules is not None:
        return preview_change(None, chain(alter, with_rules(None, site_rules)))
    return preview_change({*changes, *(pk for each in prepared for pk in each.project_ids)}, alter)
