"""One edit applied to one task, in memory."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.utils import timezone

from scheduling.planner import transitions
from scheduling.planner.routing import indexed
from scheduling.planner.state import TaskState
from scheduling.planner.takeover import RuleBook
from scheduling.readers.obligations import obligations_of
from scheduling.tasks import passage
from scheduling.tasks.edits import CLOSED, TaskEdit
from scheduling.tasks.rules import chooser_for
from scheduling.tasks.values import as_text, shortened
from scheduling.texts import task_named
from scheduling.tick.rules import SelectionNames
from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec, locate
from workflows.exceptions import Invalid
from workflows.lookup import find_workflow
from workflows.models import Project, Task
from workflows.records import Selection, steps_chosen
from workflows.rules import required_steps
from workflows.selection import SelectionCache

RULES_LOOK_AT = frozenset({"labels", "priority", "files"})


class SaveContext:
    """What the drafts of one save share. Each part is read when the first of them needs it."""

    def __init__(self, project: Project, actor: str) -> None:
        self.project = project
        self.actor = actor
        self.cache = SelectionCache()
        self.now = timezone.now()

    @cached_property
    def blank_task(self) -> Task:
        return Task(project_id=self.project.pk, created_at=self.now)

    @cached_property
    def rules(self) -> RuleBook:
        return chooser_for(self.project, self.cache)

    @cached_property
    def origins(self) -> set[tuple[str, str]]:
        """The tracker and id of each of the project's imported tasks."""
        return set(self.project.tasks.exclude(tracker="").values_list("tracker", "tracker_id"))

    @cached_property
    def names(self) -> SelectionNames:
        return SelectionNames(self.cache.workflows())


@dataclass
class Draft:
    edit: TaskEdit
    task: Task  # unsaved, if it is new
    new: bool
    # By the task file's names, the old and new value of each field that changes.
    changes: dict[str, tuple[str, str]] = field(default_factory=dict)
    left_alone: list[str] = field(default_factory=list)  # fields that an import may not change
    selection: Selection | None = None  # as it is to be, if the edit bears on it
    origin: ColumnSpec | None = None
    target: ColumnSpec | None = None  # set if the task is new or moves
    had_slot: bool = False
    had_started: bool = False
    approves: bool = False  # the edit is a person's approval of the task's work
    merges: bool = False  # it is their word that they merged its code
    holds_changed: bool = False  # its `absent_blockers` or `absent_children` have

    def note_change(self, name: str, old: str, new: str) -> None:
        self.changes[name] = (shortened(old), shortened(new))

    @property
    def concerns_rules(self) -> bool:
        return not RULES_LOOK_AT.isdisjoint(self.changes)

    @property
    def cancels(self) -> bool:
        """What has ended already is not cancelled again."""
        return self.edit.cancels and not (self.origin and self.origin.terminal)

    @property
    def reopens(self) -> bool:
        if not (self.origin and self.target):
            return False
        return self.origin.terminal and not self.target.terminal

    @property
    def ends_lease(self) -> bool:
        stopped = self.task.paused or self.task.epic
        return bool(self.target or stopped or "planning" in self.changes)


def fill_draft(draft: Draft, fields: dict[str, Any], context: SaveContext) -> None:
    """Change the draft's task, or raise Refused. `fields` are the edit's plain fields."""
    task, edit, flags = draft.task, draft.edit, draft.edit.flags
    if not draft.new:
        _note_changes(draft, fields | flags, context.cache)
    task.assign(fields)
    _follow_relations(draft, context.cache)
    if draft.new:
        task.required = context.rules.required_of(task)
    if draft.new or edit.bears_on_workflow:
        _select(draft, context)
        _place(draft, context)
    # What the edit gives outranks what its move would leave.
    task.assign(transitions.people.set_flags(flags, draft.changes))
    task.pr_url = fields.get("pr_url", task.pr_url)
    _note_needs(draft)
    if "awaiting_approval" in draft.changes and not task.awaiting_approval:
        task.assign(transitions.approval.stop_waiting())
    if "pr_url" in draft.changes:
        task.assign(transitions.approval.link_pull_request(task.pr_url))
    if "planning" in draft.changes or (draft.new and edit.planning is not None):
        plans = has_planning_step(draft, context.cache)
        task.assign(transitions.planning.by_hand(task.planning, plans))
    if task.epic and task.planning:
        task.assign(transitions.planning.withdraw())
    if not Task.VERSIONED.isdisjoint(draft.changes):
        task.assign(transitions.people.act())
        task.version += 1


def _follow_relations(draft: Draft, cache: SelectionCache) -> None:
    task = draft.task
    if "epic" in draft.changes:
        _check_epic(task, cache)
    if task.absent_blockers:  # a link that is removed holds it no longer
        unplaced = set(task.unplaced_links.splitlines())
        held = [issue for issue in task.absent_blockers.splitlines() if issue in unplaced]
        task.absent_blockers = "\n".join(held)


def _check_epic(task: Task, cache: SelectionCache) -> None:
    """For a task that becomes an epic, or stops being one."""
    if task.epic and task.has_code:
        raise Invalid(f"{task_named(task.key)} has code, so it cannot be an epic")
    _, column = locate(cache.workflows(), task.column_id)
    if column.active and not task.epic:
        raise Invalid(
            f'{task_named(task.key)} has no slot in "{column.name}"; first move the epic to a queue'
        )


def _note_changes(draft: Draft, fields: dict[str, Any], cache: SelectionCache) -> None:
    task = draft.task
    if task.awaiting_approval and draft.edit.awaiting_approval is False and task.has_code:
        passage.check_end_of_wait(obligations_of(task, cache))
    for name, value in fields.items():
        if getattr(task, name) != value:
            draft.note_change(name, as_text(name, getattr(task, name)), as_text(name, value))


def _note_needs(draft: Draft) -> None:
    """The task's own, so that claims pass it over at once. The tick adds the rest."""
    if draft.target or "needs" in draft.changes:
        draft.task.claim_needs = indexed(draft.task.needs)


def has_planning_step(draft: Draft, cache: SelectionCache) -> bool:
    """Whether an agent could plan the task where it is to stand."""
    workflow, column = locate(cache.workflows(), draft.task.column_id)
    return _plans(draft, workflow, column)


def _plans(draft: Draft, workflow: WorkflowSpec, column: ColumnSpec) -> bool:
    chosen = steps_chosen(draft.selection, workflow.id)
    steps = workflow.steps_in(column, chosen, required_steps(draft.task.required))
    return column.parking and bool(steps)


def _select(draft: Draft, context: SaveContext) -> None:
    current = None if draft.new else context.cache.selection(draft.task.pk)
    draft.selection = _with_workflow(draft, current, context)
    draft.selection = _with_steps(draft, context.cache)
    if draft.selection != current and not draft.new:
        draft.changes["workflow"] = (context.names.of(current), context.names.of(draft.selection))


def _with_workflow(
    draft: Draft, current: Selection | None, context: SaveContext
) -> Selection | None:
    name = draft.edit.workflow
    if name and name.strip():
        workflow = find_workflow(context.cache.workflows().values(), name)
        return Selection(workflow.id, steps_chosen(current, workflow.id))
    if draft.new:
        return _first_choice(draft, context)
    if name is not None and current and not current.rule:
        return context.rules.after_change(draft.task, None)  # a person's choice is taken back
    return current


def _first_choice(draft: Draft, context: SaveContext) -> Selection | None:
    """What the rules choose for a new task, unless it names a column that their choice lacks."""
    chosen, edit = context.rules.selection_for(draft.task), draft.edit
    if chosen and edit.column and not edit.column_workflow:
        try:
            context.cache.workflows()[chosen.workflow_id].column(edit.column)
        except Invalid:
            return None
    return chosen


def _with_steps(draft: Draft, cache: SelectionCache) -> Selection | None:
    """Steps other than those that the task would have anyway make its selection a person's."""
    selection, edit = draft.selection, draft.edit
    by_a_person = selection is not None and not selection.rule
    workflow = _followed(draft, cache)
    if edit.steps is None:
        if edit.default_steps and by_a_person:
            return Selection(workflow.id, None)
        return selection
    wanted = list(workflow.optional_steps(edit.steps) or ())
    chosen = steps_chosen(selection, workflow.id)
    switched_on = [step.key for step in workflow.steps if step.optional and step.is_on(chosen)]
    if wanted == switched_on and not by_a_person:
        return selection
    return Selection(workflow.id, wanted)


def _followed(draft: Draft, cache: SelectionCache) -> WorkflowSpec:
    if draft.selection:
        return cache.workflows()[draft.selection.workflow_id]
    return cache.workflows()[cache.config(draft.task.project_id).default_workflow_id]


def _place(draft: Draft, context: SaveContext) -> None:
    task, cache = draft.task, context.cache
    if draft.new:
        workflow, target = _first_column(draft, cache)
        forward = not draft.edit.column
    else:
        standing, origin = locate(cache.workflows(), task.column_id)
        workflow, target = _next_column(draft, cache, standing, origin)
        if target.id == origin.id:
            return
        draft.origin, draft.had_slot = origin, standing.takes_slot(origin)
        draft.changes["column"] = (origin.name, target.name)
        forward = workflow is standing and target in standing.after(origin)
        if not (origin.terminal and target.terminal):
            task.assign(transitions.people.uncancel())
        if draft.cancels:
            passage.check_cancel(task)
        elif not origin.terminal and (forward or target.terminal):
            _pass_on(draft, cache, target)
    draft.target, draft.had_started = target, task.started
    if draft.cancels:
        who, why = context.actor, draft.edit.cancel_note
        task.assign(transitions.people.cancel(target, context.now, actor=who, note=why))
    elif draft.new or target.terminal or (forward and not draft.reopens):
        plans = forward and _plans(draft, workflow, target)
        task.assign(transitions.people.place(target, context.now, plans=plans))
    else:
        task.assign(transitions.people.move_back(TaskState.of(task), target, context.now))


def _pass_on(draft: Draft, cache: SelectionCache, target: ColumnSpec) -> None:
    edit, obligations = draft.edit, obligations_of(draft.task, cache)
    draft.merges = edit.merged_by_hand and obligations.has_code
    fields = passage.pass_on(obligations, target, edit.approver_groups, merged=draft.merges)
    draft.approves = "approved" in fields
    draft.task.assign(fields)


def _first_column(draft: Draft, cache: SelectionCache) -> tuple[WorkflowSpec, ColumnSpec]:
    edit, workflow = draft.edit, _followed(draft, cache)
    if edit.state in CLOSED or (edit.cancels and not edit.column):
        return workflow, _end_of(workflow, edit)
    if not edit.column:
        return workflow, workflow.start
    # A task that was exported before it could change workflow names the one that it stood in.
    for standing in cache.workflows().values() if edit.column_workflow else ():
        if standing.key == edit.column_workflow and _has_column(standing, edit.column):
            workflow = standing
    column = workflow.column(edit.column)
    if edit.cancels and not column.terminal:
        return workflow, _end_of(workflow, edit)
    return workflow, column


def _next_column(
    draft: Draft, cache: SelectionCache, standing: WorkflowSpec, origin: ColumnSpec
) -> tuple[WorkflowSpec, ColumnSpec]:
    name, workflow = draft.edit.column, _followed(draft, cache)
    if (draft.edit.state in CLOSED or draft.edit.cancels) and not origin.terminal:
        return standing, _end_of(standing, draft.edit)
    if draft.edit.reopen:
        return workflow, workflow.start
    if not name or name == origin.key:
        return standing, origin
    try:
        return workflow, workflow.column(name)
    except Invalid:
        # A task that has yet to leave its old workflow can still be moved within that one.
        if _has_column(standing, name):
            return standing, standing.column(name)
        raise


def _has_column(workflow: WorkflowSpec, key: str) -> bool:
    return any(column.key == key for column in workflow.columns)


def _end_of(workflow: WorkflowSpec, edit: TaskEdit) -> ColumnSpec:
    if edit.cancels and workflow.parked.archived:
        return workflow.column(workflow.parked.archived)
    if workflow.finish is None:
        raise Invalid(f'it cannot end, because workflow "{workflow.key}" has no terminal column')
    return workflow.finish
