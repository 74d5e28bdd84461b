"""Each chart's bars, and the same figures as a table. flow.js draws the bars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scheduling.admin.common.pages import link, url
from scheduling.admin.flow.names import Names
from scheduling.flow.figures import Group
from scheduling.flow.in_progress import TaskAge
from scheduling.flow.units import amount, duration, time_unit
from scheduling.texts import COST_UNIT, counted

MAX_BARS = 24  # the table has them all


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    labels: Sequence[str | list[str]]  # a list is a label of several lines
    series: Mapping[str, Sequence[float]]
    unit: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    stacked: bool = False
    over_time: bool = False

    @property
    def drawing(self) -> dict[str, Any]:
        shown = len(self.labels) - self.undrawn
        return {
            "labels": self.labels[:shown],
            "series": [[name, values[:shown]] for name, values in self.series.items()],
            "unit": self.unit,
            "stacked": self.stacked,
            "overTime": self.over_time,
        }

    @property
    def undrawn(self) -> int:
        if self.over_time:
            return 0
        return max(0, len(self.labels) - MAX_BARS)

    def in_a_fitting_unit(self) -> "Chart":
        """From seconds, so that the axis has round numbers."""
        longest = max((value for values in self.series.values() for value in values), default=0)
        unit, size = time_unit(longest)
        series = {name: [v / size for v in values] for name, values in self.series.items()}
        return replace(self, series=series, unit=unit)


def cycle_time(groups: Sequence[Group], names: Names) -> Chart:
    timed = [group for group in groups if group.timed]
    rows = []
    for group in timed:
        times = [group.cycle.median, group.cycle.p85, group.work.median, group.wait.median]
        rows.append([names.group(group.key), len(group.timed), *map(duration, times)])
    return Chart(
        title="Cycle time",
        note="Cycle time runs from a task's start, after any planning, to its finish. “At work” "
        "also includes planning. The table's times are medians and percentiles, so they need not "
        "add up.",
        labels=[names.group(group.key) for group in timed],
        series={
            "Median": [group.cycle.median or 0 for group in timed],
            "85th percentile": [group.cycle.p85 or 0 for group in timed],
        },
        unit="s",
        headings=[names.by.capitalize(), "Tasks", "Median", "85th", "At work", "Waiting"],
        rows=rows,
    ).in_a_fitting_unit()


def time_by_column(groups: Sequence[Group], names: Names) -> Chart:
    labels, stays, rows = [], [], []
    for group in groups:
        for stay in sorted(group.stays(), key=lambda s: names.column_order(s.place, group.key)):
            label = [names.group(group.key), names.column(stay.place, group.key)]
            labels.append(label)
            stays.append(stay)
            times = [duration(stay.work), duration(stay.wait)]
            rows.append([": ".join(label), len(group.timed), *times])
    return Chart(
        title="Where the time goes",
        note="The mean time that a task spent in each column. Planning is included. The wait in "
        "the queue before the task's first start is not.",
        labels=labels,
        series={"At work": [s.work for s in stays], "Waiting": [s.wait for s in stays]},
        unit="s",
        headings=["Column", "Tasks", "At work", "Waiting"],
        rows=rows,
        stacked=True,
    ).in_a_fitting_unit()


def oldest_work(aged: Sequence[TaskAge], count: int) -> Chart:
    rows = []
    for task, seconds, exact in aged:
        age = duration(seconds)
        if not exact:
            age = f"at least {age}"
        href = url("workflows_task_change", task.pk)
        rows.append([link(task, href), task.project, task.column, age])
    note = "The time since each task first started."
    if count > len(aged):
        note += f" It shows the oldest {len(aged)} of {counted(count, 'task')} in progress."
    return Chart(
        title="Oldest work in progress",
        note=note,
        labels=[each.task.key for each in aged],
        series={"Age": [each.seconds for each in aged]},
        unit="s",
        headings=["Task", "Project", "Column", "Age"],
        rows=rows,
    ).in_a_fitting_unit()


def rework(groups: Sequence[Group], names: Names) -> Chart:
    return Chart(
        title="Send-backs and failures",
        note="The chart shows the mean for a finished task. The table shows the totals.",
        labels=[names.group(group.key) for group in groups],
        series={
            "Send-backs": [group.send_backs / len(group.finished) for group in groups],
            "Failures": [group.failures / len(group.finished) for group in groups],
        },
        unit="per task",
        headings=[names.by.capitalize(), "Tasks", "Send-backs", "Failures"],
        rows=[[names.group(g.key), len(g.finished), g.send_backs, g.failures] for g in groups],
    )


def cost(groups: Sequence[Group], names: Names) -> Chart:
    costed = [group for group in groups if group.costs]
    means = [group.cost / len(group.costs) for group in costed]
    return Chart(
        title="Cost",
        note=f"It covers the finished tasks for which an agent reported a cost. {COST_UNIT}",
        labels=[names.group(group.key) for group in costed],
        series={"Mean cost": means},
        unit="per task",
        headings=[names.by.capitalize(), "Tasks", "Mean", "In all"],
        rows=[
            [names.group(group.key), len(group.costs), amount(mean), amount(group.cost)]
            for group, mean in zip(costed, means, strict=True)
        ],
    )
