"""A set-up file as one edit: whatever it takes to make the site match."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from scheduling.edits.base import Batch, Differences, Edit, EditScope, Proposal, Subject
from scheduling.edits.budgets import SetBudget
from scheduling.edits.configs import Configure
from scheduling.edits.rules import SetRules
from scheduling.edits.settings import LIMITS, PROMPTS, RESERVED, OverrideKey, read_configs
from scheduling.edits.workflows import relocating
from scheduling.edits.workflows.saving import SaveWorkflow, as_stored
from scheduling.files.setup.parsing import Document, Path
from scheduling.files.setup.schema import ProjectEntry, RuleEntry, WorkflowEntry, read_setup
from scheduling.texts import counted
from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.exceptions import Conflict, Invalid, Problems
from workflows.models import (
    ColumnLimit,
    KeptOverride,
    Project,
    ProjectConfig,
    PromptOverride,
    Rule,
    Workflow,
)
from workflows.rules import RuleSpec
from workflows.traits import from_settings, settings_by_name
from workflows.validation import check_key, check_workflow, warnings_about

Moves = Mapping[str, Mapping[str, str]]  # by workflow, where each removed column's tasks go


class ApplySetup(Batch):
    def __init__(self, data: bytes, moves: Moves) -> None:
        self.document = Document(data)
        self.setup, self.moves = read_setup(self.document), moves
        unknown = sorted(moves.keys() - self.setup.workflows.keys())
        if unknown:
            raise Invalid(f'--move names the workflow "{unknown[0]}", which is not in the file')

    def scope(self) -> EditScope:
        """As that of its parts together, but with one query for all of the projects."""
        scopes = [edit.scope() for edit in self._site_parts(Proposal())]
        ids = dict(Project.objects.values_list("key", "id"))
        named = frozenset(ids[key] for key in self.setup.projects if key in ids)
        given = {name for entry in self.setup.projects.values() for name in entry.model_fields_set}
        makes_one = len(named) < len(self.setup.projects)
        ours = EditScope(named, reserved=makes_one or not RESERVED.isdisjoint(given))
        return EditScope.joining([*scopes, ours])

    def parts(self, proposal: Proposal) -> Iterator[Edit]:
        proposal.by_key = True
        yield from self._site_parts(proposal)
        proposal.stored_configs = read_configs(ProjectConfig.objects.all())
        proposal.stored_rules = {key: [] for key in self.setup.projects}
        proposal.stored_rules |= Rule.objects.by_project()
        yield from self._project_parts

    def differences(self, proposal: Proposal) -> Differences:
        """The projects that match the file already need no more work."""
        found = super().differences(proposal)
        settled = {key for key in self.setup.projects if Subject("Project", key) not in found}
        if any(isinstance(edit, SaveWorkflow) for edit in self._checked):
            settled -= _projects_with_overrides()  # a workflow's edit can bring an override back
        self._checked = [
            edit
            for edit in self._checked
            if not (isinstance(edit, Configure | SetRules) and edit.project in settled)
        ]
        return found

    def _site_parts(self, proposal: Proposal) -> Iterator[Edit]:
        for save in self._saves():
            warnings = warnings_about(save.spec)
            proposal.notes += [f'workflow "{save.spec.key}": {warning}' for warning in warnings]
            yield save
        if "budget" in self.setup.given():
            yield SetBudget(self.setup.budget, place=self.document.where(("budget",)))
        for name, team in self.setup.teams.items():
            if "budget" in team.given():
                yield SetBudget(team.budget, name, self.document.where(("teams", name)))
        if "rules" in self.setup.given():
            yield self._rules(None, self.setup.rules, ("rules",))

    @cached_property
    def _project_parts(self) -> list[Edit]:
        parts: list[Edit] = []
        for key, entry in self.setup.projects.items():
            parts.append(self._config(key, entry))
            if "rules" in entry.model_fields_set:
                parts.append(self._rules(key, entry.rules, ("projects", key, "rules")))
        return parts

    def _saves(self) -> list[SaveWorkflow]:
        """One for each workflow that is new or differs. A graph from Fusion stays with its own."""
        saves, problems = [], Problems()
        for key, entry in self.setup.workflows.items():
            with problems.noting(self.document.where(("workflows", key))):
                stored = (
                    Workflow.objects.filter(key=check_key("its key", key)).defer("source").first()
                )
                old = stored.spec() if stored else None
                new = _laid_over(old, key, entry)
                check_workflow(new)
                if old is None or as_stored(old) != new:
                    destinations = self.moves.get(key, {})
                    _check_moves(old, new, destinations)
                    saves.append(SaveWorkflow(new, stored, destinations=destinations))
        problems.refuse_if_any()
        return saves

    def _rules(self, project: str | None, entries: Sequence[RuleEntry], path: Path) -> SetRules:
        places = [self.document.where((*path, n)) for n in range(len(entries))]
        return SetRules(project, [RuleSpec(**dict(entry)) for entry in entries], places)

    def _config(self, key: str, entry: ProjectEntry) -> Configure:
        values: dict[Any, Any] = dict(entry.given())
        values.pop("rules", None)
        only = [kind for kind in (LIMITS, PROMPTS) if kind in values]
        places: dict[Any, str] = {None: self.document.where(("projects", key))}
        places["default_workflow"] = self.document.where(("projects", key, "default_workflow"))
        for kind in only:
            for workflow, overrides in values.pop(kind).items():
                for part, value in overrides.items():
                    name = OverrideKey(kind, workflow, part)
                    values[name], places[name] = (
                        value,
                        self.document.where(("projects", key, *name)),
                    )
        return Configure(key, values, only=only, create=True, places=places)


def _projects_with_overrides() -> set[str]:
    kinds = (ColumnLimit, PromptOverride, KeptOverride)
    return {key for kind in kinds for (key,) in kind.objects.values_list("config__project__key")}


def _laid_over(old: WorkflowSpec | None, key: str, entry: WorkflowEntry) -> WorkflowSpec:
    given = entry.given()
    if old is None and "columns" not in given:
        raise Invalid('there is no such workflow yet, so it needs "columns"')
    new = old or WorkflowSpec(key, key, ())
    if "name" in given:
        new = replace(new, name=entry.name or key)
    if "description" in given:
        new = replace(new, description=entry.description)
    if "columns" in given:
        columns = [
            ColumnSpec(c.key, c.name or c.key, from_settings(c.traits)) for c in entry.columns
        ]
        new = replace(new, columns=tuple(_as_spelled(column, new) for column in columns))
    if "steps" in given:
        steps = [step.spec() for step in entry.steps]
        new = replace(new, steps=tuple(_in_its_column(step, new) for step in steps))
    return as_stored(new)


def _in_its_column(step: StepSpec, workflow: WorkflowSpec) -> StepSpec:
    """A column that cannot be found is left for the workflow's check to refuse."""
    with suppress(Invalid):
        return replace(step, column=workflow.column(step.column).key)
    return step


def _as_spelled(column: ColumnSpec, old: WorkflowSpec) -> ColumnSpec:
    """Traits that mean the same as the stored ones are no change, however those are spelled."""
    for stored in old.columns:
        comparable = stored.key == column.key and stored.settings
        if comparable and settings_by_name(stored.traits) == settings_by_name(column.traits):
            return replace(column, traits=stored.traits)
    return column


def _check_moves(old: WorkflowSpec | None, new: WorkflowSpec, moves: Mapping[str, str]) -> None:
    if old is None:
        return
    for column, count in relocating.displaced_columns(old, new).items():
        if column.key not in moves:
            raise Conflict(
                f'column "{column.key}" holds {counted(count, "task")}; '
                f"say where they go with --move {new.key}.{column.key}=COLUMN"
            )
    relocating.after_edit(old, new, moves)
