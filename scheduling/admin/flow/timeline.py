"""The chart of finished tasks over time."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.formats import date_format

from scheduling.admin.flow.charts import Chart
from scheduling.admin.flow.names import Names
from scheduling.flow.figures import Group
from scheduling.flow.reading import Period

MAX_SERIES = 6  # as many as flow.css has colours, beside the one for the rest
MAX_DAYS_APART = 92  # a longer period goes by the week


def timeline(groups: Sequence[Group], period: Period, names: Names) -> Chart:
    zone = timezone.get_current_timezone()
    first, last = period.since.astimezone(zone).date(), period.until.astimezone(zone).date()
    step, heading, style = 1, "Day", "M j"
    if (last - first).days > MAX_DAYS_APART:
        step, heading, style = 7, "Week from", "M j, Y"
    starts = [first + timedelta(days=n) for n in range(0, (last - first).days + 1, step)]

    def bar_of(at: float) -> int:
        day = datetime.fromtimestamp(at, zone).date()
        return (min(day, last) - first).days // step

    def counts(some: Sequence[Group]) -> list[int]:
        bars = Counter(bar_of(each.at) for group in some for each in group.finished)
        return [bars[n] for n in range(len(starts))]

    series = {names.group(group.key): counts([group]) for group in groups[:MAX_SERIES]}
    if groups[MAX_SERIES:]:
        series["All others"] = counts(groups[MAX_SERIES:])
    labels = [date_format(day, style) for day in starts]
    rows = zip(labels, *series.values(), strict=True)
    return Chart(
        title="Finished tasks",
        note=f"By the {heading.split()[0].lower()}, in {zone}. The first and last bars cover only "
        "part of their period.",
        labels=labels,
        series=series,
        unit="tasks",
        headings=[heading, *series],
        rows=[row for row in rows if any(row[1:])],
        stacked=True,
        over_time=True,
    )
