"""Deleting workflows. A successor takes over their tasks, selections and projects."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from django.db.models import F

from scheduling.edits.base import Differences, Edit, EditScope, Proposal, Subject
from scheduling.edits.configs import undo_data
from scheduling.edits.differences import Difference
from scheduling.edits.workflows import overrides, relocating, revisions
from scheduling.edits.workflows.saving import latest, log, scope_of
from scheduling.planner.state import Snapshot
from scheduling.texts import first_few
from scheduling.tick.wakes import on_change
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict
from workflows.models import Change, ProjectConfig, Task, TaskWorkflowSelection, Workflow
from workflows.usage import projects_using, rules_naming

MAX_NAMED_RULES = 5


@dataclass
class DeleteWorkflows(Edit):
    """Each workflow is at the version that the edit's author saw."""

    deleted: Sequence[Workflow]
    successor: Workflow | None = None

    def scope(self) -> EditScope:
        return scope_of([*self.deleted, self.successor] if self.successor else self.deleted)

    def differences(self, proposal: Proposal) -> Differences:
        self._gone = {workflow.pk: latest(workflow).spec() for workflow in self.deleted}
        self._projects = projects_using(self._gone)
        _check_deletable(self._gone, self.successor, in_use=bool(self._projects))
        self._heir = latest(self.successor).spec() if self.successor and self._projects else None
        self._routes = []
        found = {}
        for old in self._gone.values():
            if self._heir:
                self._routes += relocating.after_deletion(old, self._heir)
            proposal.leaving += overrides.leaving(old, None)
            del proposal.workflows[old.id]
            impact = f"deleted, for {self._heir.key}" if self._heir else "deleted"
            found[Subject("Workflow", old.key)] = [
                Difference(old.name, f"revision {old.revision}", impact)
            ]
        proposal.planned.update(self._projects)
        if self._heir:
            configs = ProjectConfig.objects.filter(default_workflow__in=self._gone)
            projects = configs.values_list("project", flat=True)
            proposal.choices.defaults |= dict.fromkeys(projects, self._heir.id)
        return found

    def alter(self, snapshot: Snapshot) -> Snapshot:
        gone, heir, config = self._gone, self._heir, snapshot.config
        if heir is None:
            return snapshot
        if config.default_workflow_id in gone:
            config = replace(config, default_workflow_id=heir.id)
        selections = dict(snapshot.selections)
        for task_id, selection in snapshot.selections.items():
            if selection and selection.workflow_id in gone:
                steps = heir.steps_carried_from(gone[selection.workflow_id], selection.step_ids)
                selections[task_id] = selection._replace(workflow_id=heir.id, step_ids=steps)
        workflows = {pk: workflow for pk, workflow in snapshot.workflows.items() if pk not in gone}
        handed = replace(snapshot, config=config, selections=selections, workflows=workflows)
        return relocating.relocated(handed, self._routes)

    def write(self, actor: str) -> list[Change]:
        changes, summary = [], "deleted"
        if self._heir:
            for old in self._gone.values():
                _reselect(old, self._heir)
                changes += _replace_default(old, self._heir, actor)
            relocating.admit(relocating.relocate(self._routes, actor=actor))
            on_change(self._projects)
            summary = f"deleted; {self._heir.name} took over"
        for workflow in map(latest, self.deleted):
            last = revisions.current(workflow, self._gone[workflow.pk])
            overrides.set_aside(workflow, None)
            revisions.detach(workflow)
            changes.append(log(workflow, actor, summary, [], before=last.pk, after=None))
        Workflow.objects.filter(pk__in=self._gone).delete()
        return changes


def _check_deletable(ids: Collection[int], successor: Workflow | None, *, in_use: bool) -> None:
    rules = rules_naming(ids)
    if rules:
        named = first_few(rules, MAX_NAMED_RULES)
        raise Conflict(f"a workflow that a rule names cannot be deleted; first change {named}")
    if in_use and (successor is None or successor.pk in ids):
        raise Conflict("the workflow is in use; choose another one to take its tasks")


def _replace_default(old: WorkflowSpec, successor: WorkflowSpec, actor: str) -> list[Change]:
    """Each new version of a config has its change, from which a stale form tells what it missed."""
    configs = ProjectConfig.objects.filter(default_workflow=old.id)
    before, after = old.title, successor.title
    changes = Change.objects.bulk_create(
        Change(
            subject=Change.Subject.CONFIG,
            project_id=project_id,
            actor=actor,
            summary=f"set the default workflow to {after}, as {before} was deleted",
            values=[Difference("default workflow", before, after)],
            undo=undo_data({"default_workflow": (old.key, successor.key)}, [old, successor]),
        )
        for project_id in configs.values_list("project", flat=True)
    )
    configs.update(default_workflow=successor.id, version=F("version") + 1)
    return changes


def _reselect(old: WorkflowSpec, successor: WorkflowSpec) -> None:
    selections = TaskWorkflowSelection.objects.filter(workflow=old.id)
    unfinished = selections.filter(finished=False).values("task")
    Task.objects.filter(pk__in=unfinished).update(version=F("version") + 1)
    handed = {"workflow": successor.id, "rule": F("rule"), "site_rule": F("site_rule")}
    chosen = selections.filter(step_ids__isnull=False).values_list("step_ids", flat=True)
    for step_ids in list(chosen.distinct()):
        carried = successor.steps_carried_from(old, step_ids)
        selections.filter(step_ids=step_ids).update(**handed, step_ids=carried)
    selections.update(**handed, step_ids=None)
