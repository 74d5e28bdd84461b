"""Each trial's verdict, with its intervals as bars."""

from math import log2
from typing import Any

from django.db.models import Q

from scheduling.admin.common.pages import url
from scheduling.flow.comparison import Comparison, Verdict
from scheduling.flow.reading import Period
from scheduling.flow.trials import ProjectIds, Result, result_of, trials_in
from scheduling.flow.verdicts import interval
from scheduling.models import Trial
from workflows.models import Task
from workflows.rules import EVERY_TASK

_TITLES = {
    "time": "Time",
    "work": "Time at work",
    "trouble": "Trouble",
    "cost": "Cost",
}
_TONES = {Verdict.LOWER: "good", Verdict.HIGHER: "bad", None: ""}
_RATIOS = ("¼", "½", "same", "2\N{MULTIPLICATION SIGN}", "4\N{MULTIPLICATION SIGN}")
_POINTS = ("\N{MINUS SIGN}40", "\N{MINUS SIGN}20", "same", "+20", "+40")


def trial_panels(period: Period, projects: ProjectIds) -> list[dict[str, Any]]:
    """Of the trials that ran in the period, over all the tasks that they had in these projects."""
    trials = trials_in(projects).filter(Q(ended_at=None) | Q(ended_at__gte=period.since))
    return [_panel(result_of(trial, projects)) for trial in trials]


def _panel(result: Result) -> dict[str, Any]:
    trial = result.trial
    waiting_for = None
    if result.waiting_for and not trial.ended_at:
        waiting_for = Task.objects.get(pk=result.waiting_for)
    return {
        "result": result,
        "arms": {
            f"Picked for the trial, on {result.tried}": result.inside,
            f"Not picked, on {result.other}": result.outside,
        },
        "waiting_for": waiting_for,
        "bars": [bar for each in result.measures.items() if (bar := _bar(*each))],
        "next_share": _next_share(trial.share),
        "give_all": _preview(trial, share=EVERY_TASK),
        "end": _preview(trial, share=0),
    }


def _preview(trial: Trial, share: int) -> str:
    query: dict[str, object] = {"rule": trial.rule, "share": share}
    if trial.project:
        query["project"] = trial.project.key
    return url("workflows_rule_changelist", **query)


def _bar(measure: str, comparison: Comparison) -> dict[str, Any] | None:
    low, high, verdict, *_ = comparison
    if low is None or high is None:
        return None
    if measure == "trouble":
        unit, marks, ends = "tasks in 100", _POINTS, [low / 0.2, high / 0.2]
    else:
        unit, marks, ends = "times", _RATIOS, [log2(max(bound, 0.01)) for bound in (low, high)]
    # In per cent of the width. The five marks are 20 apart, around the middle.
    left, right = (round(max(0, min(50 + 20 * end, 100)), 1) for end in ends)
    return {
        "title": _TITLES[measure],
        "interval": f"{interval(measure, low, high)} {unit}",
        "verdict": verdict,
        "tone": _TONES[verdict],
        "left": f"{left}%",
        "right": f"{right}%",
        "marks": [(f"{10 + 20 * place}%", mark) for place, mark in enumerate(marks)],
    }


def _next_share(share: int) -> int:
    """Even arms tell the most, so half comes first."""
    if share < EVERY_TASK // 2:
        return EVERY_TASK // 2
    return (share + EVERY_TASK + 1) // 2
