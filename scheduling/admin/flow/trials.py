"""A trial's two arms, in words."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from scheduling.admin.common.pages import url
from scheduling.admin.flow.names import Names
from scheduling.flow.comparison import MIN_TASKS, Comparison, Unit, Verdict
from scheduling.flow.journey import Journey
from scheduling.flow.reading import Period
from scheduling.flow.trials import Trial, trials
from scheduling.flow.units import NONE, amount, duration
from workflows.rules import EVERY_TASK

_WORDS: dict[Unit, Callable[[float], str]] = {
    Unit.SECONDS: duration,
    Unit.COST: amount,
    Unit.SHARE: "{:.0%}".format,
}
_TONES = {Verdict.LOWER: "good", Verdict.HIGHER: "bad", Verdict.TOO_FEW: ""}


def trial_panels(
    period: Period, journeys: Mapping[int, Journey], names: Names
) -> list[dict[str, Any]]:
    return [_panel(trial, names) for trial in trials(period, journeys)]


def _panel(trial: Trial, names: Names) -> dict[str, Any]:
    inside, outside = trial.arms()
    return {
        "rule": trial.rule,
        "project": trial.project,
        "began": trial.began and datetime.fromtimestamp(trial.began, UTC),
        "workflow": names.workflow(trial.rule.workflow),
        "others": [names.workflow(key) for key in outside.workflows],
        "inside": inside,
        "outside": outside,
        "rows": [_row(comparison) for comparison in trial.comparisons()],
        "next_share": _next_share(trial.rule.share),
        "give_all": _preview(trial, share=EVERY_TASK),
        "end": _preview(trial, share=0),
        "min_tasks": MIN_TASKS,
    }


def _preview(trial: Trial, share: int) -> str:
    query: dict[str, object] = {"rule": trial.rule.name, "share": share}
    if trial.project:
        query["project"] = trial.project.key
    return url("workflows_rule_changelist", **query)


def _row(comparison: Comparison) -> dict[str, Any]:
    words = _WORDS[comparison.measure.unit]
    samples = []
    for size, value in (comparison.trial, comparison.control):
        if value is None:
            samples.append((NONE, size))
        else:
            samples.append((words(value), size))
    difference = None
    if comparison.difference:
        bounds = comparison.difference._asdict().items()
        difference = {name: _signed(value, words) for name, value in bounds}
    return {
        "name": comparison.measure.name,
        "samples": samples,
        "difference": difference,
        "verdict": comparison.verdict,
        "tone": _TONES[comparison.verdict],
    }


def _signed(value: float, words: Callable[[float], str]) -> str:
    if value < 0:
        return f"\N{MINUS SIGN}{words(-value)}"
    return f"+{words(value)}"


def _next_share(share: int) -> int:
    """Even arms tell the most, so half comes first."""
    if share < EVERY_TASK // 2:
        return EVERY_TASK // 2
    return (share + EVERY_TASK + 1) // 2
