"""A forecast in sentences, for the pages and the command."""

from datetime import datetime, timedelta

from django.utils import dateformat, timezone

from scheduling.flow.units import duration
from scheduling.forecast.model.answer import Json
from scheduling.texts import COST_UNIT, counted

_NOTICEABLE = 0.03  # of the time that is left
_CHANGES = {
    "slot": ("Slots are", "one more slot"),
    "agent": ("Agents are", "another agent"),
    "reviewing": ("Reviews are", "twice as many reviewers"),
}


def sentences(answer: Json) -> list[str]:
    if not answer["finish"]:
        return [answer["why_not"]]
    said = [when(answer["finish"]), cost(answer["cost"]), _bottleneck(answer)]
    return [sentence for sentence in said if sentence]


def when(finish: Json) -> str:
    return f"Probably by {moment(finish['p50'])}; 85% sure by {moment(finish['p85'])}."


def moment(text: str) -> str:
    """With the time of day only if it is near."""
    at, now = timezone.localtime(datetime.fromisoformat(text)), timezone.localtime()
    if at.date() == now.date():
        return f"{at:%H:%M} today"
    if at.date() == now.date() + timedelta(days=1):
        return f"{at:%H:%M} tomorrow"
    return dateformat.format(at, "l j F" if at - now < timedelta(days=300) else "j F Y")


def cost(costs: Json) -> str:
    if not costs["p85"]:
        return ""
    usual, most = _rounded(costs["p50"]), _rounded(costs["p85"])
    return f"The remaining work will cost about {usual}, and at most {most} (85% sure)."


def _rounded(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 10 else f"{amount:.2g}"


def _bottleneck(answer: Json) -> str:
    if not answer["would_help"]:
        return ""
    least = _NOTICEABLE * _seconds(answer["at"], answer["finish"]["p50"])
    best, *others = answer["would_help"]
    names = [_CHANGES[each["change"]][1] for each in answer["would_help"]]
    if best["seconds_sooner"] <= least:
        return f"No single change would help much. These were tried: {', '.join(names)}."
    said = f"{_CHANGES[best['change']][0]} the bottleneck: {names[0]} would save "
    said += duration(best["seconds_sooner"])
    for name, other in zip(names[1:], others, strict=True):
        seconds = other["seconds_sooner"]
        said += f"; {name} would save {duration(seconds) if seconds > least else 'nothing'}"
    return f"{said}."


def left_out(answer: Json) -> str:
    count = len(answer["left_out"])
    if not count or not answer["finish"]:
        return ""
    return f"The forecast leaves out {counted(count, 'task')}. {answer['why_left_out']}"


def what_if(answer: Json) -> list[str]:
    """The other answer, and how it differs."""
    other = answer["what_if"]
    if not other["finish"]:
        return [other["why_not"]]
    said = [when(other["finish"]), cost(other["cost"])]
    if answer["finish"]:
        said.append(_difference(answer, other))
    if other["left_out"] != answer["left_out"]:
        said.append(left_out(other) or "No task is left out.")
    return [sentence for sentence in said if sentence]


def _difference(answer: Json, other: Json) -> str:
    later = _seconds(answer["finish"]["p50"], other["finish"]["p50"])
    time = f"{duration(abs(later))} {'later' if later > 0 else 'sooner'}"
    if abs(later) <= _NOTICEABLE * _seconds(answer["at"], answer["finish"]["p50"]):
        time = "about the same date"
    dearer = other["cost"]["p50"] - answer["cost"]["p50"]
    if abs(dearer) <= _NOTICEABLE * answer["cost"]["p50"]:
        return f"That is {time}."
    return f"That is {time}, and costs {_rounded(abs(dearer))} {'more' if dearer > 0 else 'less'}."


def _seconds(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def basis(answer: Json) -> str:
    return (
        f"This comes from {answer['futures']:,} simulations, based on "
        f"{answer['learned_from']:,} finished tasks. It assumes that no new task is put ahead of "
        f"the open tasks. {COST_UNIT}"
    )
