"""What the file changes in one project, or in one list of rules. It is all by key, as the
workflows that it names may not be stored yet."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from scheduling.edits import rules as rule_operations
from scheduling.edits.config_edits import configuring
from scheduling.edits.configs import ConfigEdit, config_differences, configure
from scheduling.edits.differences import Difference
from scheduling.edits.rule_fields import check_rule, check_rules
from scheduling.edits.settings import limits_by_key, prompts_by_key
from scheduling.files.setup.reading import OverrideEntry, ProjectEntry, RuleList
from scheduling.files.setup.stored import ByKey, stored_limits, stored_prompts
from scheduling.planner.state import Snapshot
from workflows.definition import WorkflowSpec
from workflows.exceptions import Invalid, Problems, naming
from workflows.limits import check_count
from workflows.lookup import find_workflow
from workflows.models import Project, ProjectConfig
from workflows.rules import RuleSpec
from workflows.validation import check_key

Workflows = Collection[WorkflowSpec]  # as they are to be


@dataclass(frozen=True)
class ProjectChange:
    project: Project  # unsaved, if it is new
    edit: ConfigEdit
    limits: ByKey | None
    prompts: ByKey | None
    rules: list[RuleSpec] | None
    differences: list[Difference]

    def alter(self, snapshot: Snapshot) -> Snapshot:
        """What `make` does to the project's snapshot, once that has the file's workflows."""
        snapshot = configuring(self.edit)(snapshot)
        if self.limits is not None:
            workflows = {workflow.key: workflow for workflow in snapshot.workflows.values()}
            by_id = {
                workflows[workflow].column(key).id: limit
                for workflow, limits in self.limits.items()
                for key, limit in limits.items()
            }
            snapshot = replace(snapshot, config=replace(snapshot.config, column_limits=by_id))
        if self.rules is not None:
            snapshot = rule_operations.with_rules(self.project, self.rules)(snapshot)
        return snapshot

    def make(self, *, actor: str) -> None:
        project, _ = Project.objects.get_or_create(key=self.project.key)
        edit = self.edit
        if self.limits is not None:
            edit = replace(edit, column_limits=limits_by_key(project.pk, self.limits))
        if self.prompts is not None:
            edit = replace(edit, prompts=prompts_by_key(project.pk, self.prompts))
        configure(project, edit, actor=actor)
        if self.rules is not None:
            rule_operations.save_rules(project, self.rules, actor=actor)


def project_change(entry: ProjectEntry, workflows: Workflows) -> ProjectChange:
    """Or raise Invalid. It has no differences if the project is as the file has it."""
    with naming(entry.where):
        key = check_key("its key", entry.key)
        project = Project.objects.filter(key=key).first() or Project(key=key)
        edit, differences = _settings(project, entry.edit, workflows)
    limits = prompts = rules = None
    if entry.limits is not None:
        limits = _limits(entry.limits, workflows)
        differences += _unequal("limit", stored_limits(project.pk), limits)
    if entry.prompts is not None:
        prompts = _prompts(entry.prompts, workflows)
        differences += _unequal("prompt", stored_prompts(project.pk), prompts)
    if entry.rules is not None:
        rules = checked_rules(entry.rules, workflows)
        stored = rule_operations.read_rules(project) if project.pk else []
        differences += rule_differences(stored, rules)
    return ProjectChange(project, edit, limits, prompts, rules, differences)


def checked_rules(listed: RuleList, workflows: Workflows) -> list[RuleSpec]:
    problems = Problems()
    for where, rule in listed.rules:
        with problems.noting(where):
            check_rule(rule, workflows)
    problems.refuse_if_any()
    with naming(listed.where):
        return check_rules([rule for _, rule in listed.rules], workflows)


def rule_differences(old: list[RuleSpec], new: list[RuleSpec]) -> list[Difference]:
    _, values = rule_operations.differences(old, new)
    return [Difference(*value) for value in values]


def _settings(
    project: Project, edit: ConfigEdit, workflows: Workflows
) -> tuple[ConfigEdit, list[Difference]]:
    config = ProjectConfig.objects.filter(project=project.pk).first()
    differences = []
    if config is None:
        differences.append(Difference("project", "", project.key))
    plain = replace(edit, default_workflow=None)
    differences += config_differences(config or ProjectConfig(project=project), plain)
    if edit.default_workflow is None:
        return edit, differences
    old = config.default_workflow.key if config else ""
    with naming("default_workflow"):
        new = find_workflow(workflows, edit.default_workflow).key
    if new != old:
        differences.append(Difference("default workflow", old, new))
    return replace(edit, default_workflow=new), differences


def _limits(entries: list[OverrideEntry[int]], workflows: Workflows) -> ByKey:
    found: ByKey = {}
    for where, name, key, limit in entries:
        with naming(where):
            workflow = find_workflow(workflows, name)
            column = workflow.column(key)
            if not column.active:
                raise Invalid(f'"{column.key}" is no working or review column, so it has no limit')
            found.setdefault(workflow.key, {})[column.key] = check_count("a limit", limit)
    return found


def _prompts(entries: list[OverrideEntry[str]], workflows: Workflows) -> ByKey:
    found: ByKey = {}
    for where, name, key, text in entries:
        with naming(where):
            workflow = find_workflow(workflows, name)
            keys = [step.key for step in workflow.steps]
            if key not in keys:
                has = ", ".join(keys) or "none"
                raise Invalid(f'no step "{key}" in workflow "{workflow.key}" (it has: {has})')
        if text.strip():
            found.setdefault(workflow.key, {})[key] = text
    return found


def _unequal(noun: str, old: ByKey, new: ByKey) -> Iterator[Difference]:
    for workflow in old | new:
        before, after = old.get(workflow, {}), new.get(workflow, {})
        for key in before | after:
            was, now = str(before.get(key, "")), str(after.get(key, ""))
            if was.strip() != now.strip():
                yield Difference(f"the {noun} of {workflow}.{key}", was, now)
