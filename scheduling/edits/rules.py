"""Replacing a list of rules: a project's or, where the project is None, the site's."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from django.db import OperationalError

from scheduling.edits.base import Differences, Edit, EditScope, Inverse, Proposal, Subject
from scheduling.edits.differences import Difference
from scheduling.edits.rule_fields import check_rules, warnings_about
from scheduling.planner.state import Snapshot
from scheduling.tasks.rules import apply_saved_rules, projects_that_rules_would_change
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict, Refused
from workflows.locks import locked_if_free, locked_project
from workflows.lookup import find_project
from workflows.models import Change, Project, Rule, Workflow
from workflows.rules import LISTS, RuleSpec
from workflows.titles import titles

logger = logging.getLogger(__name__)

_UNSAVED = 0  # for the id of a project that the same batch makes

Workflows = Mapping[int, WorkflowSpec]


@dataclass
class SetRules(Edit):
    project: str | None  # its key
    rules: Sequence[RuleSpec]
    places: Sequence[str] = field(default=(), repr=False)  # where each stands in a file

    def scope(self) -> EditScope:
        if self.project is None:
            return EditScope(site=True)
        return EditScope(
            frozenset(Project.objects.filter(key=self.project).values_list("id", flat=True))
        )

    def differences(self, proposal: Proposal) -> Differences:
        checked = check_rules(self.rules, proposal.workflows.values(), self.places)
        self._new = [replace(rule, site=self.project is None) for rule in checked]
        stored = proposal.stored_rules.get(self.project)
        self._old = read_rules(self.project, proposal.workflows, stored)
        self._change: Change | None = None
        for rule in self._new:
            proposal.notes += warnings_about(rule, proposal.workflows.values())
        if self._new == self._old:
            return {}
        self._titles = titles(proposal.workflows.values())
        _, differences = _compare(self._old, self._new, proposal.workflow_names())
        if self.project is None:
            proposal.plans_all = True
            proposal.choices.rules[None] = self._new
            return {Subject("The site's rules"): differences}
        projects = self.scope().projects
        proposal.planned |= projects
        proposal.choices.rules[next(iter(projects), _UNSAVED)] = self._new
        return {Subject("Project", self.project): differences}

    def alter(self, snapshot: Snapshot) -> Snapshot:
        if self.project is None:
            return replace(snapshot, rules=[*(r for r in snapshot.rules if not r.site), *self._new])
        if self.project == snapshot.project_key:
            return replace(snapshot, rules=[*self._new, *(r for r in snapshot.rules if r.site)])
        return snapshot

    def write(self, actor: str) -> list[Change]:
        if self._new == self._old:
            return []
        project = None if self.project is None else find_project(self.project)
        keys = {rule.workflow for rule in self._new if rule.workflow}
        ids = {key: Workflow.objects.only("id").get(key=key).pk for key in keys}  # one may be new
        new = [replace(rule, workflow_id=ids.get(rule.workflow, 0)) for rule in self._new]
        Rule.objects.filter(project=project).delete()
        Rule.objects.bulk_create(_row(project, n, rule) for n, rule in enumerate(new))
        summary, differences = _compare(self._old, self._new, self._titles)
        self._change = Change.objects.create(
            subject=Change.Subject.RULES,
            project=project,
            actor=actor,
            summary=summary,
            values=differences,
            undo={"old": [asdict(rule) for rule in self._old], "new": rules_version(new)},
        )
        if project:
            apply_saved_rules([project.pk], self._change)
        return [self._change]

    def follow_up(self) -> None:
        """The site's rules reach a few projects at a time, and none waits for a busy one."""
        if self._change is None or self.project is not None:
            return
        try:
            for group in projects_that_rules_would_change():
                with suppress(Refused), locked_if_free(group) as free:
                    apply_saved_rules(free, self._change)
                for project_id in sorted(set(group) - set(free)):
                    with suppress(Refused), locked_project(project_id):
                        apply_saved_rules([project_id], self._change)
        except OperationalError as error:
            logger.warning("The site's rules are saved; the sweep will apply them: %s", error)


def inverse(changes: Sequence[Change], proposal: Proposal) -> Inverse:
    """Restore the list that these changes replaced. Tasks that have started stay where they are."""
    project = changes[0].project.key if changes[0].project else None
    rules = read_rules(project, proposal.workflows)
    for change in changes:
        if rules_version(rules) != change.undo["new"]:
            raise Conflict("these rules have been changed again since; undo the later change first")
        rules = [
            _in_todays_terms(RuleSpec(**old), proposal.workflows) for old in change.undo["old"]
        ]
    return Inverse(SetRules(project, rules), changes)


def read_rules(
    project: str | None, workflows: Workflows, rules: Sequence[RuleSpec] | None = None
) -> list[RuleSpec]:
    """The list of the project with this key, as it could be saved again.

    A caller that has read many lists at once gives the project's as `rules`.
    """
    if rules is None:
        rules = Rule.objects.filter(project__key=project).specs()
    return [_in_todays_terms(rule, workflows) for rule in rules]


def rules_version(rules: Sequence[RuleSpec]) -> str:
    """Made from the rules themselves, so that it changes with them however they are written.

    Changes store it, so a new field may enter it only where it is not at its default.
    """
    content = []
    for rule in rules:
        conditions = [list(rule.labels), list(rule.priorities), list(rule.files), rule.share]
        later = ["not_labels", "except_files", "only_files", "approval", "needs"]
        later += ["approvers", "auto_merge"]
        conditions += [f"{name}={json.dumps(v)}" for name in later if (v := getattr(rule, name))]
        content.append([rule.name, conditions, rule.workflow_id, rule.selection.step_ids])
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


def _in_todays_terms(rule: RuleSpec, workflows: Workflows) -> RuleSpec:
    """With its workflow's present key, and without the steps that this has lost."""
    if not rule.workflow:
        return rule
    namesakes = (workflow for workflow in workflows.values() if workflow.key == rule.workflow)
    workflow = workflows.get(rule.workflow_id) or next(namesakes, None)
    if workflow is None:
        raise Conflict(f'rule "{rule.name}" named the workflow "{rule.workflow}", which is gone')
    steps = rule.steps
    if steps:
        known = [step.key for step in workflow.steps if step.optional and step.key in steps]
        steps = workflow.optional_steps(known)
    return replace(rule, workflow=workflow.key, workflow_id=workflow.id, steps=steps)


def _compare(
    old: Sequence[RuleSpec], new: Sequence[RuleSpec], names: Mapping[int, str]
) -> tuple[str, list[Difference]]:
    """A summary, and the old and new value of each thing that differs."""
    before, after = (
        {rule.name: replace(rule, workflow=names.get(rule.workflow_id, "")) for rule in rules}
        for rules in (old, new)
    )
    done, values = [], []
    for name in before | after:
        if before.get(name) == after.get(name):
            continue
        values.append(
            Difference(f"Rule “{name}”", str(before.get(name, "")), str(after.get(name, "")))
        )
        if name not in before:
            done.append(f'added the rule "{name}"')
        elif name not in after:
            done.append(f'removed the rule "{name}"')
        else:
            done.append(f'changed the rule "{name}"')
    if [name for name in before if name in after] != [name for name in after if name in before]:
        values.append(Difference("Order of the rules", ", ".join(before), ", ".join(after)))
        done.append("reordered the rules")
    return "; ".join(done), values


def _row(project: Project | None, position: int, rule: RuleSpec) -> Rule:
    return Rule(
        project=project,
        position=position,
        name=rule.name,
        share=rule.share,
        workflow_id=rule.workflow_id or None,
        approval=rule.approval,
        approvers=rule.approvers,
        auto_merge=rule.auto_merge,
        step_ids=rule.selection.step_ids,
        **{name: "\n".join(getattr(rule, name)) for name in LISTS},
    )
