"""Counting the cost in an agent's report. The caller holds the project's lock."""

from django.db.models import F, Subquery
from django.utils import timezone

from scheduling import budgets, history
from scheduling.agents import unknown_costs
from scheduling.cluster.broker import enqueue
from scheduling.history import Entry
from scheduling.models import Event, Lease, MonthlySpend, Spend, Wake
from scheduling.planner import transitions
from scheduling.tick.apply import update_tasks
from scheduling.tick.wakes import wake
from workflows.models import ProjectConfig, Task
from workflows.records import Config
from workflows.selection import SelectionCache

_NEEDED = ("cost", "paused_at_cost", "paused", "finished", "column__workflow__key")


def charge(lease: Lease, cost: float | None, *, actor: str, unknown: bool = False) -> None:
    """Call it once the report has been applied to the task, and before the tick.

    With `unknown`, the attempt may have cost more than `cost`.
    """
    if unknown:
        unknown_costs.count(lease, actor=actor)
    if not cost:
        return
    tasks = Task.objects.filter(pk=lease.task_id or 0)
    tasks.update(cost=F("cost") + cost)
    task = tasks.select_related("column__workflow").only(*_NEEDED).first()
    key, today = lease.project.key, timezone.localdate()
    workflow = task.column.workflow.key if task else ""
    Spend.objects.create(
        lease=lease.pk, project=key, day=today, agent=actor, workflow=workflow, cost=cost
    )
    month = today.replace(day=1)
    team = Subquery(ProjectConfig.objects.filter(project=lease.project_id).values("team"))
    sums = MonthlySpend.objects.filter(month=month, project=key)
    if not sums.update(spent=F("spent") + cost, team=team):
        MonthlySpend.objects.create(month=month, project=key, spent=cost, team_id=team)
    config = SelectionCache().config(lease.project_id)
    if not unknown:
        unknown_costs.end_streak(lease.project_id, config)
    if task:
        _pause_if_over_cost(lease, task, config, actor)
    for account in budgets.accounts_binding(config):
        if account.reached > account._replace(spent=budgets.tidy(account.spent - cost)).reached:
            enqueue("check_budgets")


def charge_lost(lease: Lease, cost: float | None, *, actor: str, unknown: bool = False) -> None:
    """The report is refused, but the money is gone all the same."""
    if Spend.objects.filter(lease=lease.pk).exists():
        return
    task_id = Lease.objects.filter(pk=lease.pk).values_list("task", flat=True).first()
    if task_id and cost:
        text = "its agent reported a cost after losing its lease"
        history.record([Entry(task_id, Event.Kind.EDITED, text, cost=cost)], actor=actor)
    charge(lease, cost, actor=actor, unknown=unknown)


def _pause_if_over_cost(lease: Lease, task: Task, config: Config, actor: str) -> None:
    most = config.max_task_cost
    if most is None or budgets.tidy(task.cost - task.paused_at_cost) <= most:
        return
    # After a lost lease it may be finished, or with another agent, whose report will pause it.
    if task.finished or task.leases.filter(outcome=Lease.Outcome.LIVE).exists():
        return
    update_tasks([task.pk], **transitions.agents.pause_for_cost(task.cost))
    text = f"paused: it has cost {task.cost:,.2f}, and may cost {most:,.2f} at a time"
    topic = "" if task.paused else "paused"  # then that has been told
    history.record([Entry(task.pk, Event.Kind.WARNING, text, topic=topic)], actor=actor)
    wake(lease.project, Wake.Kind.EDITED, [task.pk])
