"""The main flow figures for /metrics: the last day's, by workflow."""

from collections.abc import Callable, Iterator
from operator import attrgetter

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from scheduling.flow.figures import By, Group, GroupKey, grouped
from scheduling.flow.reading import Period
from workflows.locks import consistent_reads

MAX_WORKFLOWS = 20
OTHERS = "(others)"  # which no workflow's key can be

_SUMS: dict[str, tuple[str, Callable[[Group], float]]] = {
    "finished": ("Tasks finished", lambda group: len(group.finished)),
    "send_backs": ("Send-backs of the tasks finished", attrgetter("send_backs")),
    "failures": ("Failures of the tasks finished", attrgetter("failures")),
    "cost": ("Reported cost of the tasks finished", attrgetter("cost")),
}
_UNUSED = ("at", "revision", "rule", "planning_seconds", "stays")
_TIMES = {"cycle": "Cycle time", "work": "Time at work", "wait": "Time waiting"}


class FlowFigures(Collector):
    def collect(self) -> Iterator[Metric]:
        with consistent_reads():
            period = Period.last(days=1)
            groups = _bounded(grouped(period.finished(without=_UNUSED), By.WORKFLOW))
            in_progress = period.started_tasks().count()
        yield GaugeMetricFamily(
            "tickboard_flow_in_progress", "Tasks started and not finished.", in_progress
        )
        yield from _sums(groups)
        yield from _times(groups)


def _sums(groups: list[Group]) -> Iterator[Metric]:
    for name, (text, read) in _SUMS.items():
        family = GaugeMetricFamily(
            f"tickboard_flow_{name}", f"{text} in the last 24 hours.", labels=["workflow"]
        )
        for group in groups:
            family.add_metric([group.key.workflow], read(group))
        yield family


def _times(groups: list[Group]) -> Iterator[Metric]:
    for name, text in _TIMES.items():
        family = GaugeMetricFamily(
            f"tickboard_flow_{name}_seconds",
            f"{text} of the tasks finished in the last 24 hours.",
            labels=["workflow", "statistic"],
        )
        for group in groups:
            if group.timed:
                for statistic, seconds in getattr(group, name)._asdict().items():
                    family.add_metric([group.key.workflow, statistic], seconds)
        yield family


def _bounded(groups: list[Group]) -> list[Group]:
    """The busiest workflows, and the rest as one."""
    groups = sorted(groups, key=lambda group: -len(group.finished))
    rest = [each for group in groups[MAX_WORKFLOWS:] for each in group.finished]
    if not rest:
        return groups
    return [*groups[:MAX_WORKFLOWS], Group(GroupKey(OTHERS), rest)]
