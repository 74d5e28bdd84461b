"""The fields of a task that make up its state."""

from typing import Any

Fields = dict[str, Any]

STATE_FIELDS = frozenset(
    {
        "approval_asked",
        "approved",
        "approved_for",
        "awaiting_approval",
        "bound_for_id",
        "cancelled_at",
        "cleared",
        "code_state",
        "deferred_no_agent",
        "environment_error",
        "failures",
        "finished",
        "left_inbox",
        "merge_left",
        "needs_rollback",
        "once_finished",
        "paused",
        "paused_at_cost",
        "planned",
        "planning",
        "question",
        "retry_at",
        "send_backs",
        "started",
        "steps_done",
    }
)
