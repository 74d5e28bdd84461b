"""What a file's row may still change. An import never moves a task backwards."""

from copy import copy
from typing import Any

from scheduling.models import Event
from scheduling.planner import transitions
from scheduling.tasks.drafts import Draft, SaveContext, fill_draft, has_planning_step
from scheduling.tasks.edits import CLOSED, FLAGS, TrackerState
from workflows.definition import locate
from workflows.exceptions import Refused, Unapproved
from workflows.models import Task
from workflows.selection import SelectionCache

MAX_VERSION = 1_000_000_000

_TAKEN_BY_A_PERSON = (TrackerState.STARTED, TrackerState.DEFERRED)


def fill_from_row(draft: Draft, fields: dict[str, Any], context: SaveContext) -> None:
    """Like `fill_draft`, for a row of a file."""
    task, version = draft.task, draft.edit.version
    from_a_tracker = bool(draft.edit.state or draft.edit.remembered)
    holds = (task.absent_blockers, task.absent_children)
    task.assign(draft.edit.remembered or {})
    draft.holds_changed = holds != (task.absent_blockers, task.absent_children)
    if draft.edit.origin and not task.tracker and draft.edit.origin not in context.origins:
        context.origins.add(draft.edit.origin)  # a copy of its row is another task
        task.tracker, task.tracker_id = draft.edit.origin
    if draft.edit.state:
        _pause_as_tracker_says(draft, context.cache)
    if draft.new and version and 0 < version <= MAX_VERSION:
        task.version = version  # so that the same file is not stale here tomorrow
    elif not draft.new and version != task.version and not from_a_tracker:
        if version is not None or task.started:
            fields = _without_state(draft, fields, context)
        fields = _without_reported_files(draft, fields)
    if task.has_code and _would_skip_approval(draft, fields, context):
        fields = _where_it_stands(draft, fields, context)
    fill_draft(draft, fields, context)
    if task.pr_url and (draft.new or "pr_url" in draft.changes):
        task.pr_imported = True
    if draft.target and draft.edit.column and draft.edit.planning is None:
        # The row records where work already stands, so it begins no planning.
        task.assign(transitions.planning.by_hand(False, has_planning_step(draft, context.cache)))
    if draft.edit.reopen:
        task.assign(transitions.planning.on_arrival(has_planning_step(draft, context.cache)))


def _would_skip_approval(draft: Draft, fields: dict[str, Any], context: SaveContext) -> bool:
    """Or its merge."""
    try:
        fill_draft(Draft(draft.edit, copy(draft.task), new=False), fields, context)
    except Unapproved:
        return True
    return False


def _where_it_stands(draft: Draft, fields: dict[str, Any], context: SaveContext) -> dict[str, Any]:
    """A task whose issue was closed stays, and goes to a person."""
    if draft.edit.state not in CLOSED:
        return _without_state(draft, fields, context)
    task = draft.task
    draft.left_alone = ["status"]
    if draft.edit.state == TrackerState.FINISHED and not task.question:
        task.assign(transitions.code.close_issue())
        draft.note_change("question", "", task.question)
    draft.edit = draft.edit._replace(state=None, paused=None)
    return fields


def _without_reported_files(draft: Draft, fields: dict[str, Any]) -> dict[str, Any]:
    """For a row that may be older than what agents have reported."""
    task = draft.task
    reported = task.started or task.steps_done
    if not reported or fields.get("files", task.files) == task.files:
        return fields
    draft.left_alone.append("files")
    return {name: value for name, value in fields.items() if name != "files"}


def _without_state(draft: Draft, fields: dict[str, Any], context: SaveContext) -> dict[str, Any]:
    """Take from a stale row its column, flags, workflow and pull request, and note which differ."""
    whole = Draft(draft.edit, copy(draft.task), new=False)
    try:
        fill_draft(whole, fields, context)
    except Unapproved:
        draft.left_alone = ["column" if draft.edit.moves else "awaiting_approval"]
    except Refused:  # its column or workflow has gone since
        draft.left_alone = ["column", "workflow"]
    else:
        kept = ("column", "workflow", "pr_url", *FLAGS)
        draft.left_alone = [name for name in whole.changes if name in kept]
    draft.edit = draft.edit._replace(column=None, workflow=None, steps=None, default_steps=False)
    draft.edit = draft.edit._replace(paused=None, planning=None, awaiting_approval=None)
    draft.edit = draft.edit._replace(cancelled=None)
    return {name: value for name, value in fields.items() if name != "pr_url"}


def _pause_as_tracker_says(draft: Draft, cache: SelectionCache) -> None:
    """An import lifts only a pause that an import gave."""
    task, state = draft.task, draft.edit.state
    paused = _follow_tracker(draft, cache)
    if state not in CLOSED and not draft.edit.reopen and _is_paused_by_a_person(task):
        return
    if state in _TAKEN_BY_A_PERSON and (paused or (task.paused and not task.started)):
        task.pause_cause = draft.edit.pause_cause
    if paused is not None:
        draft.edit = draft.edit._replace(paused=paused)


def _is_paused_by_a_person(task: Task) -> bool:
    """A pause that an earlier release's import gave has no cause either, so history decides."""
    if not task.paused or task.pause_cause:
        return False
    return task.events.filter(kind=Event.Kind.EDITED, text="paused").exists()


def _follow_tracker(draft: Draft, cache: SelectionCache) -> bool | None:
    """Whether the tracker's state pauses the task, or None. Only a change of that state counts."""
    task, word = draft.task, str(draft.edit.state)
    earlier = task.tracker_state or TrackerState.NEW
    task.tracker_state = word
    if draft.new:
        return True if word in _TAKEN_BY_A_PERSON else None
    if word == earlier or (word in CLOSED and earlier in CLOSED):
        draft.edit = draft.edit._replace(state=None)
        return None
    if word in CLOSED:
        return False
    _, column = locate(cache.workflows(), task.column_id)
    if column.terminal and earlier in CLOSED:
        draft.edit = draft.edit._replace(reopen=True)
        return word in _TAKEN_BY_A_PERSON
    if task.started or column.active or column.terminal:
        draft.left_alone = ["status"]
        return None
    if word in _TAKEN_BY_A_PERSON:
        return True
    return False if earlier in _TAKEN_BY_A_PERSON else None
