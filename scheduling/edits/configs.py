"""Creating a project, changing its config, and deleting it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.contrib.auth.models import Group
from django.db import models

from scheduling.budgets import TEAM, this_month
from scheduling.edits import access, settings
from scheduling.edits.base import Differences, Edit, EditScope, Inverse, Proposal, Subject
from scheduling.edits.budgets import stored_budget
from scheduling.edits.differences import Difference
from scheduling.edits.settings import (
    GROUPS,
    LIMITS,
    PROMPTS,
    RESERVED,
    SETTINGS,
    Name,
    OverrideKey,
    StoredConfig,
    Values,
)
from scheduling.edits.workflows import starters
from scheduling.models import Lease, MonthlySpend, SchedulerState
from scheduling.planner.state import Snapshot
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict, Invalid, NotFound, Problems, Refused, Stale, naming
from workflows.locks import locked_project
from workflows.lookup import find_workflow
from workflows.models import (
    Change,
    Column,
    Project,
    ProjectConfig,
    Step,
    Task,
    TaskWorkflowSelection,
    Workflow,
)
from workflows.titles import titles
from workflows.validation import check_key

Changed = dict[Name, tuple[Any, Any]]  # the old and the new value


@dataclass
class Configure(Edit):
    """Set some of a project's settings and overrides. The rest stay as they are."""

    project: str  # its key
    values: Mapping[Any, Any] = field(default_factory=dict)  # see `settings`
    only: Collection[str] = ()  # LIMITS or PROMPTS: the overrides that `values` lack are reset
    forget_kept: bool = False  # drops the overrides whose step or column has gone
    create: bool = False  # makes the project if there is none
    version: int | None = None  # of the config, as its author saw it
    places: Mapping[Any, str] = field(default_factory=dict, repr=False)  # in a file, by name

    def __post_init__(self) -> None:
        if self.create:
            with naming(self.places.get(None, "")):
                check_key("the project's key", self.project)

    def scope(self) -> EditScope:
        ids = frozenset(Project.objects.filter(key=self.project).values_list("id", flat=True))
        return EditScope(ids, reserved=not ids or not RESERVED.isdisjoint(self.values))

    def differences(self, proposal: Proposal) -> Differences:
        config, stored = proposal.stored_configs.get(self.project) or self._read()
        if self.version not in (None, config.version):
            raise Stale(
                f'somebody else changed the config of "{config.project}" after you opened it'
            )
        self._workflows = proposal.workflows
        self._wanted: Values = {}
        problems = Problems()
        for name, value in self.values.items():
            try:
                self._wanted.update([settings.check_value(name, value, self._workflows.values())])
            except Refused as error:
                problems.add(error, self.places.get(name, self.places.get(None, "")))
        problems.refuse_if_any()
        changed = self._changed(stored)
        if any(map(_moves_tasks, changed)):
            proposal.planned.add(config.pk)
        self._report(config, changed, proposal)
        words = {} if proposal.by_key else _words(changed, self._workflows)
        found = [difference for _, difference in self._describe(config, changed, words)]
        if config._state.adding:
            found.insert(0, Difference("project", "", self.project))
        return {Subject("Project", self.project): found} if found else {}

    def _report(self, config: ProjectConfig, changed: Changed, proposal: Proposal) -> None:
        """Tell the proposal of all that the settings do besides moving tasks."""
        if "default_workflow" in changed and config.pk:
            default = find_workflow(self._workflows.values(), changed["default_workflow"][1])
            proposal.choices.defaults[config.pk] = default.id
        if "budget" in changed:
            proposal.budgets.amounts[self.project] = changed["budget"][1]
        if "team" in changed:
            proposal.budgets.teams[self.project] = changed["team"]
        for role in GROUPS:
            if role in changed:
                proposal.consequences += access.change_of_group(
                    config.project, role, *changed[role]
                )
        self._team_budget = None
        if team := self._wanted.get("team"):
            if team not in proposal.stored_budgets:
                proposal.stored_budgets[team] = stored_budget(team)
            stored = proposal.stored_budgets[team]
            self._team_budget = proposal.budgets.amounts.get(TEAM + team, stored)

    def alter(self, snapshot: Snapshot) -> Snapshot:
        if snapshot.project_key != self.project:
            return snapshot
        workflows = snapshot.workflows.values()
        limits = {} if LIMITS in self.only else dict(snapshot.config.column_limits)
        fields: dict[str, Any] = {}
        for name, value in self._wanted.items():
            if isinstance(name, OverrideKey):
                if name.kind == LIMITS:
                    limits[find_workflow(workflows, name.workflow).column(name.key).id] = value
            elif name == "default_workflow":
                fields["default_workflow_id"] = find_workflow(workflows, value).id
            elif name == "team":
                fields |= {"team": value, "team_budget": self._team_budget}
            elif name == "budget" or _moves_tasks(name):
                fields[name] = value
        limits = {pk: limit for pk, limit in limits.items() if limit is not None}
        return replace(snapshot, config=replace(snapshot.config, column_limits=limits, **fields))

    def write(self, actor: str) -> list[Change]:
        # Read again: an earlier edit of the same batch may have brought an override back.
        config, stored = self._read()
        created, changed = config._state.adding, self._changed(stored)
        done = self._describe(config, changed, _words(changed, self._workflows))
        if not done and not created:
            return []
        if created:
            config.project, _ = Project.objects.get_or_create(key=self.project)
            config.default_workflow = _first_default()
        _store(config, {name: new for name, (_, new) in changed.items()})
        if "team" in changed:
            _hand_over(config, actor)
        if self.forget_kept:
            config.kept_overrides.all().delete()
        phrases = [phrase for phrase, _ in done]
        change = Change.objects.create(
            subject=Change.Subject.CONFIG,
            project=config.project,
            actor=actor,
            summary="; ".join(["created", *phrases] if created else phrases),
            values=[difference for _, difference in done],
            undo=None if created else undo_data(changed, self._workflows.values()),
            reserved=not RESERVED.isdisjoint(changed),
        )
        return [change]

    def _read(self) -> StoredConfig:
        """Unsaved, if there is none yet."""
        if found := settings.read_configs(ProjectConfig.objects.filter(project__key=self.project)):
            return found[self.project]
        project = Project.objects.filter(key=self.project).first()
        if project is None and not self.create:
            raise NotFound(f'project "{self.project}" no longer exists')
        config = ProjectConfig(project=project or Project(key=self.project))
        return StoredConfig(config, settings.own_values(config, None))

    def _changed(self, stored: Values) -> Changed:
        reset = [
            name for name in stored if isinstance(name, OverrideKey) and name.kind in self.only
        ]
        wanted: Values = dict.fromkeys(reset)
        return {
            name: (stored.get(name), new)
            for name, new in (wanted | self._wanted).items()
            if not settings.is_same(name, stored.get(name), new)
        }

    def _describe(
        self, config: ProjectConfig, changed: Changed, words: dict[Name, str]
    ) -> list[tuple[str, Difference]]:
        done = [settings.describe(name, old, new, words) for name, (old, new) in changed.items()]
        if self.forget_kept:
            for kept in config.kept_overrides.all():
                done.append(
                    (f"forgot {kept}", Difference(str(kept), str(kept.limit or kept.text), ""))
                )
        return done


def undo_data(changed: Changed, workflows: Collection[WorkflowSpec]) -> dict[str, Any] | None:
    """With the id behind each workflow's key, as a key can change."""
    if not changed:
        return None
    keys = {name.workflow for name in changed if isinstance(name, OverrideKey)}
    keys.update(changed.get("default_workflow", ()))
    return {
        "settings": [[name, old, new] for name, (old, new) in changed.items()],
        "workflows": {workflow.key: workflow.id for workflow in workflows if workflow.key in keys},
    }


def inverse(changes: Sequence[Change], proposal: Proposal) -> Inverse:
    """Restore what one project's changes replaced, but for what has been changed again since."""
    project = changes[0].project
    assert project
    _, stored = settings.read_configs(ProjectConfig.objects.filter(project=project))[project.key]
    restored: Values = {}
    taken_back, causes = set(), []
    for change in changes:
        for name, (old, new) in _read_undo_data(change, proposal.workflows).items():
            label = settings.describe(name, old, new, {})[1].what.removeprefix("the ")
            if not settings.is_same(name, (stored | restored).get(name), new):
                causes.append(f"the {label} of {project} has been changed again since")
            elif _is_gone(name, old, proposal.workflows.values()):
                causes.append(f"what the {label} of {project} referred to has been deleted")
            else:
                restored[name] = old
                taken_back.add(change)
    if not taken_back:
        raise Conflict("; ".join(causes))
    proposal.notes += [f"Left alone: {cause}." for cause in causes]
    return Inverse(Configure(project.key, restored), taken_back)


def _read_undo_data(change: Change, workflows: Mapping[int, WorkflowSpec]) -> Changed:
    if isinstance(change.undo, list):  # two workflows' ids, as earlier releases stored it
        old, new = (workflows[pk].key if pk in workflows else "" for pk in change.undo)
        return {"default_workflow": (old, new)}
    today = {
        key: workflows[pk].key for key, pk in change.undo["workflows"].items() if pk in workflows
    }
    changed: Changed = {}
    for name, old, new in change.undo["settings"]:
        if name == "default_workflow":
            old, new = today.get(old, old), today.get(new, new)
        elif isinstance(name, list):
            kind, workflow, key = name
            name = OverrideKey(kind, today.get(workflow) or workflow, key)
        changed[name] = (old, new)
    return changed


def _is_gone(name: Name, value: Any, workflows: Collection[WorkflowSpec]) -> bool:
    try:
        settings.check_value(name, value, workflows)
    except Invalid:
        return True
    return False


def _moves_tasks(name: Name) -> bool:
    if isinstance(name, OverrideKey):
        return name.kind == LIMITS
    return name == "default_workflow" or (name in SETTINGS and SETTINGS[name].moves_tasks)


def _words(changed: Changed, workflows: Mapping[int, WorkflowSpec]) -> dict[Name, str]:
    """What pages call each workflow, column and step."""
    names = titles(workflows.values())
    words: dict[Name, str] = {workflow.key: names[pk] for pk, workflow in workflows.items()}
    overridden = {name.workflow for name in changed if isinstance(name, OverrideKey)}
    for workflow in (each for each in workflows.values() if each.key in overridden):
        for kind, parts in ((LIMITS, workflow.columns), (PROMPTS, workflow.steps)):
            for part in parts:
                name = OverrideKey(kind, workflow.key, part.key)
                words[name] = f"{part.name or part.key} in {names[workflow.id]}"
    return words


def _store(config: ProjectConfig, values: Values) -> None:
    if "name" in values:
        config.project.name = values["name"]
        config.project.save(update_fields=["name"])
    if "default_workflow" in values:
        config.default_workflow = Workflow.objects.only("key").get(key=values["default_workflow"])
    for setting in SETTINGS.keys() & values.keys():
        value = values[setting]
        if setting in GROUPS and value is not None:
            value, _ = Group.objects.get_or_create(name=value)
        setattr(config, setting, value)
    config.version += 1
    config.save()  # which wakes the project
    for name, value in values.items():
        if isinstance(name, OverrideKey):
            _store_override(config, name, value)


def _hand_over(config: ProjectConfig, actor: str) -> None:
    """To its new team, with this month's spend. The old team's other projects may go on again."""
    sums = MonthlySpend.objects.filter(month=this_month(), project=config.project.key)
    if sums.update(team=config.team):
        unlocked = SchedulerState.objects.filter(drained=True).select_for_update(skip_locked=True)
        SchedulerState.objects.filter(pk__in=unlocked).update(drained=False)
    access.end_leases_out_of_reach(Lease.objects.filter(project=config.pk), actor=actor)


def _store_override(config: ProjectConfig, name: OverrideKey, value: Any) -> None:
    """An earlier edit of the same batch may have removed the part whose override is reset."""
    part = {"workflow__key": name.workflow, "key": name.key}
    if name.kind == LIMITS:
        columns = Column.objects.filter(**part)
        config.column_limits.filter(column__in=columns).delete()
        if value is not None:
            config.column_limits.create(column=columns.get(), limit=value)
    else:
        steps = Step.objects.filter(**part)
        config.prompt_overrides.filter(step__in=steps).delete()
        if value is not None:
            config.prompt_overrides.create(step=steps.get(), text=value)


def _first_default() -> Workflow:
    workflows = Workflow.objects.order_by("id")
    if workflow := workflows.filter(key=starters.DEFAULT.key).first() or workflows.first():
        return workflow
    raise Conflict("there is no workflow yet; import one, or run `tickboard migrate`")


def delete_project(project: Project) -> None:
    """Delete the project and all that it has, without reading its tasks into memory."""
    with locked_project(project.pk) as project:
        # `delete()` would load every selection and task, to announce it to a project that is going.
        TaskWorkflowSelection.objects.filter(project=project).delete_unannounced()
        for relation in Task._meta.get_fields(include_hidden=True):
            if isinstance(relation, models.ForeignObjectRel):
                _detach(relation, project)
        tasks = Task.objects.filter(project=project)
        tasks._raw_delete(tasks.db)
        project.delete()


def _detach(relation: models.ForeignObjectRel, project: Project) -> None:
    """Do to the rows that refer to the project's tasks what deleting each task would."""
    name = relation.field.name
    rows = relation.field.model._base_manager.filter(**{f"{name}__project": project})
    if relation.on_delete is models.CASCADE:
        rows.delete()
    elif relation.on_delete is models.SET_NULL:
        rows.update(**{name: None})
