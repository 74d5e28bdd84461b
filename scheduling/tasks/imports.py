"""What a file's row may still change. A file is a picture of the past, and rewinds nothing."""

from copy import copy
from dataclasses import replace
from typing import Any

from scheduling.planner import planning
from scheduling.tasks.drafts import Draft, SaveContext, fill_draft, has_planning_step
from scheduling.tasks.edits import TrackerState
from workflows.definition import locate
from workflows.exceptions import Refused
from workflows.selection import SelectionCache

MAX_VERSION = 1_000_000_000

_STATE_FIELDS = ("paused", "planning", "awaiting_approval", "pr_url")
_TAKEN_BY_A_PERSON = (TrackerState.STARTED, TrackerState.DEFERRED)


def fill_from_row(draft: Draft, fields: dict[str, Any], context: SaveContext) -> None:
    """Like `fill_draft`, for a row of a file."""
    task, version = draft.task, draft.edit.version
    vars(task).update(draft.edit.remembered or {})
    if draft.edit.state:
        fields = fields | _follow_tracker(draft, context.cache)
    if draft.new and version and 0 < version <= MAX_VERSION:
        task.version = version  # so that the same file is not stale here tomorrow
    elif not draft.new and version not in (None, task.version):
        fields = _without_state(draft, fields, context)
    fill_draft(draft, fields, context)
    if task.pr_url and (draft.new or "pr_url" in draft.changes):
        task.pr_imported = True
    if draft.target and draft.edit.column and draft.edit.planning is None:
        # The row records where work already stands, so it begins no planning.
        vars(task).update(planning.by_hand(False, has_planning_step(draft, context.cache)))
    if draft.edit.reopen:
        vars(task).update(planning.on_arrival(has_planning_step(draft, context.cache)))


def _without_state(draft: Draft, fields: dict[str, Any], context: SaveContext) -> dict[str, Any]:
    """Take from a stale row its column, flags, workflow and pull request, and note which differ."""
    whole = Draft(draft.edit, copy(draft.task), new=False)
    try:
        fill_draft(whole, fields, context)
    except Refused:  # its column or workflow has gone since
        draft.left_alone = ["column", "workflow"]
    else:
        kept = ("column", "workflow", *_STATE_FIELDS)
        draft.left_alone = [name for name in whole.changes if name in kept]
    draft.edit = replace(draft.edit, column=None, workflow=None, steps=None, default_steps=False)
    return {name: value for name, value in fields.items() if name not in _STATE_FIELDS}


def _follow_tracker(draft: Draft, cache: SelectionCache) -> dict[str, Any]:
    """The fields that another tracker's word sets. Only what it has not said before counts."""
    task, word = draft.task, str(draft.edit.state)
    earlier = task.tracker_state or TrackerState.NEW
    task.tracker_state = word
    if draft.new:
        return {"paused": True} if word in _TAKEN_BY_A_PERSON else {}
    if word == earlier:
        draft.edit = replace(draft.edit, state=None)
        return {}
    if word == TrackerState.FINISHED:
        return {"paused": False}
    _, column = locate(cache.workflows(), task.column_id)
    if column.terminal and earlier == TrackerState.FINISHED:
        draft.edit = replace(draft.edit, reopen=True)
        return {"paused": word in _TAKEN_BY_A_PERSON}
    if task.started or column.active or column.terminal:
        draft.left_alone = ["status"]
        return {}
    if word in _TAKEN_BY_A_PERSON:
        return {"paused": True}
    return {"paused": False} if earlier in _TAKEN_BY_A_PERSON else {}
