"""An attempt that was paid for, at a price that nobody knows. The caller holds the lock."""

from scheduling import budgets, history
from scheduling.edits.committing import commit
from scheduling.edits.configs import Configure
from scheduling.history import Entry
from scheduling.models import Event, Lease
from scheduling.readers.explain import UNKNOWN_COSTS
from workflows.models import ProjectConfig, Task
from workflows.records import MAX_UNKNOWN_COSTS, Config
from workflows.selection import SelectionCache


def count(lease: Lease, *, actor: str) -> None:
    """Under a limit on spend, too many in a row pause the project. Resuming grants as many more."""
    if lease.task_id is None or not Task.objects.filter(pk=lease.task_id).update(cost_unknown=True):
        return
    entries = [Entry(lease.task_id, Event.Kind.EDITED, "the cost of this attempt is unknown")]
    config = SelectionCache().config(lease.project_id)
    limited = config.max_task_cost is not None or budgets.accounts_binding(config)
    if limited and not config.paused_for_unknown_costs:
        in_a_row = config.unknown_costs % MAX_UNKNOWN_COSTS + 1
        ProjectConfig.objects.filter(project=lease.project_id).update(unknown_costs=in_a_row)
        if in_a_row == MAX_UNKNOWN_COSTS:
            _pause(config, actor)
            text = f"paused the project: {UNKNOWN_COSTS}"
            entries.append(Entry(lease.task_id, Event.Kind.WARNING, text, topic="stalled"))
    history.record(entries, actor=actor)


def end_streak(project_id: int, config: Config) -> None:
    """After an attempt whose cost is known."""
    if config.unknown_costs and not config.paused_for_unknown_costs:
        ProjectConfig.objects.filter(project=project_id).update(unknown_costs=0)


def _pause(config: Config, actor: str) -> None:
    for change in commit(Configure(config.project_key, {"paused": True}), actor=actor):
        change.summary = f"paused: {UNKNOWN_COSTS}"
        change.save(update_fields=["summary"])
