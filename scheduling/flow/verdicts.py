"""A trial's comparisons in words."""

from collections.abc import Mapping

from scheduling.flow.comparison import MIN_COSTED, Comparison, Doubt
from scheduling.flow.intervals import MIN_TASKS

# How to say a measure's interval, and that it is narrow enough to be no difference.
_WORDS = {
    "time": ("takes {} times as long", "takes about as long"),
    "work": ("needs {} times the work", "needs about as much work"),
    "trouble": ("has {} more tasks in trouble for every 100", "has about as much trouble"),
    "cost": ("costs {} times as much", "costs about the same"),
}
_DOUBTS = {
    Doubt.UNFINISHED: "One arm looks better, but gets no verdict, because it leaves more "
    "tasks unfinished.",
    Doubt.UNCOSTED: "Cost has no verdict: it is missing or zero more often in one arm.",
    Doubt.FEW_COSTS: f"Cost has no verdict until the cheaper arm has {MIN_COSTED} tasks with a "
    "cost, as a rare costly task may not have come yet.",
    Doubt.TOTALS: "Cost has no verdict: the arm whose typical task is cheaper has some costly "
    "tasks, so it is not clearly cheaper in total.",
}
_SAME_RATIO = 1.25
_SAME_TROUBLE = 0.1


def in_words(comparisons: Mapping[str, Comparison], tried: str, other: str) -> str:
    """`tried` and `other` name what the two arms follow."""
    subject = f"Compared with {other}, the workflow {tried}"
    found, alike, undecided = [], [], []
    for measure, each in comparisons.items():
        if each.low is None or each.high is None:
            continue
        ranging, same = _WORDS[measure]
        if each.why_withheld in (Doubt.FEW_COSTS, Doubt.TOTALS):
            continue  # the typical task's ratio would read as a verdict
        if each.verdict:
            found.append(ranging.format(interval(measure, each.low, each.high)))
        elif _is_narrow(measure, each.low, each.high):
            alike.append(same)
        else:
            undecided.append(ranging.format(interval(measure, each.low, each.high)))
    if found:
        text = f"{subject} {_listed(found + alike)}."
    elif undecided:
        text = f"No verdict. {subject} {_listed(undecided + alike)}. More tasks will tell."
    elif alike:
        text = f"No difference to speak of. {subject} {_listed(alike)}."
    else:
        text = f"No verdict: too few to tell. Each workflow needs {MIN_TASKS} tasks or more."
    doubts = {each.why_withheld for each in comparisons.values()}
    return " ".join([text, *(words for doubt, words in _DOUBTS.items() if doubt in doubts)])


def interval(measure: str, low: float, high: float) -> str:
    if measure == "trouble":
        return f"{low * 100:+.0f} to {high * 100:+.0f}".replace("-", "\N{MINUS SIGN}")
    return f"{_ratio(low)} to {_ratio(high)}"


def _ratio(value: float) -> str:
    if value < 1.1:
        return f"{value:.2f}"
    return f"{value:,.1f}"


def _is_narrow(measure: str, low: float, high: float) -> bool:
    if measure == "trouble":
        return max(-low, high) <= _SAME_TROUBLE
    return low >= 1 / _SAME_RATIO and high <= _SAME_RATIO


def _listed(clauses: list[str]) -> str:
    *first, last = clauses
    if not first:
        return last
    return f"{', '.join(first)}, and {last}"
