"""Dates as trackers, spreadsheets and people write them. None is ever guessed."""

import gettext
import re
import warnings
from collections.abc import Iterable
from datetime import date, datetime
from enum import StrEnum
from functools import cache
from pathlib import Path

import django.conf
from dateutil import parser
from django.utils import timezone

from scheduling.files.tasks.cells import text
from workflows.exceptions import Invalid

_TIME = r"(?:,?\s+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?\s*(?P<half>[AP]M)?)?"
_NUMBERS = re.compile(
    r"(?P<one>\d\d?)(?P<mark>[/.-])(?P<two>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)" + _TIME, re.I
)
_JIRA = re.compile(r"(?P<day>\d\d?)/(?P<month>[^\W\d]+)\.?/(?P<year>\d{4}|\d\d)" + _TIME, re.I)
_JAVASCRIPT = re.compile(r"(\w{3} \w{3} \d\d \d{4} [\d:]{8} GMT[+-]\d{4})( \(.*\))?")

_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
_LANGUAGES = ["de", "fr", "es", "it", "pt", "nl", "da", "sv", "nb", "pl", "hu", "ro", "ru"]
_ADVICE = "write it like 2026-03-01 or 2026-03-01 14:30"


class Order(StrEnum):
    """How a date such as 01/02/2026 is meant."""

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


class AmbiguousOrder(Invalid):
    """Only an `Order` is lacking."""


def order_shown_by(cells: Iterable[object]) -> Order | None:
    """One 16/02/2026 settles it for the whole column, unless another date says the opposite."""
    orders = set()
    for cell in cells:
        found = _NUMBERS.fullmatch(str(cell).strip())
        if found and found["mark"] != ".":
            orders.add(_only_possible_order(found))
    orders.discard(None)
    if len(orders) == 1:
        return orders.pop()
    return None


def moment(value: object, order: Order | None, *, short_years: bool) -> datetime | None:
    """`short_years` is for a tracker's file, where 6/15/24 cannot begin with the year."""
    spelled = value.isoformat() if isinstance(value, date) else text(value)[:100]
    if not spelled:
        return None
    try:
        read = _read(spelled, order, short_years)
    except (ValueError, ArithmeticError, Warning):
        raise Invalid(f'"{spelled}" is not a date; {_ADVICE}') from None
    if timezone.is_aware(read):
        return read
    return timezone.make_aware(read, timezone.get_default_timezone())


def _read(spelled: str, order: Order | None, short_years: bool) -> datetime:
    found = _JIRA.fullmatch(spelled)
    if found:
        return _assemble(found, int(found["day"]), _month_named(found["month"]))
    found = _NUMBERS.fullmatch(spelled)
    if found and (short_years or order or len(found["year"]) == 4):
        return _from_numbers(found, order)
    found = _JAVASCRIPT.fullmatch(spelled)
    if found:  # dateutil would take GMT+0200 for two hours behind
        return datetime.strptime(found[1], "%a %b %d %Y %H:%M:%S GMT%z")
    try:
        return datetime.fromisoformat(spelled)
    except ValueError:
        return _read_every_way(spelled, order)


def _only_possible_order(found: re.Match[str]) -> Order | None:
    if int(found["one"]) > 12:
        return Order.DAY_FIRST
    if int(found["two"]) > 12:
        return Order.MONTH_FIRST
    return None


def _from_numbers(found: re.Match[str], order: Order | None) -> datetime:
    one, two = int(found["one"]), int(found["two"])
    order = _only_possible_order(found) or order
    if found["mark"] == "." or order is Order.DAY_FIRST or one == two:
        return _assemble(found, day=one, month=two)
    if order is Order.MONTH_FIRST:
        return _assemble(found, day=two, month=one)
    raise AmbiguousOrder(f'"{found[0]}" is an ambiguous date; {_ADVICE}')


def _assemble(found: re.Match[str], day: int, month: int) -> datetime:
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        year += 1900 if year >= 70 else 2000
    if found["half"]:
        hour %= 12
        if found["half"].upper() == "PM":
            hour += 12
    minute, second = int(found["minute"] or 0), int(found["second"] or 0)
    return datetime(year, month, day, hour, minute, second)  # noqa: DTZ001


def _month_named(word: str) -> int:
    """Jira shortens the month in its user's language."""
    word = word.casefold()
    for number, name in enumerate(_MONTHS, 1):
        if len(word) >= 3 and name.casefold().startswith(word):
            return number
    numbers = {number for name, number in _foreign_months() if name.startswith(word)}
    if len(numbers) != 1:
        raise ValueError(word)
    return numbers.pop()


@cache
def _foreign_months() -> list[tuple[str, int]]:
    """From Django's own catalogues, whether or not the site is translated."""
    folder = Path(django.conf.__file__).parent / "locale"
    months = [("mrz", 3), ("mrt", 3)]  # the two that are no prefix of their name
    for language in _LANGUAGES:
        catalogue = gettext.translation("django", folder, [language])
        months += [(catalogue.gettext(name).casefold(), n) for n, name in enumerate(_MONTHS, 1)]
    return months


def _read_every_way(spelled: str, order: Order | None) -> datetime:
    """Accept any other spelling only if all the ways that it could be meant agree."""
    if re.match(r"\d{4}", spelled):
        day_first = [False]
    elif re.match(r"\d\d?\.\d\d?\.\d{4}", spelled):
        day_first = [True]
    elif order:
        day_first = [order is Order.DAY_FIRST]
    else:
        day_first = [False, True]
    with warnings.catch_warnings(action="error"):  # such as an unknown time zone
        readings = {
            parser.parse(spelled, default=datetime.fromisoformat(filler), dayfirst=each)
            for filler in ("2000-01-01", "2004-03-03")
            for each in day_first
        }
    if len(readings) > 1 or not re.search(r"\d{4}|[A-Za-z]{3}", spelled):
        raise Invalid(f'"{spelled}" is an ambiguous date; {_ADVICE}')
    return readings.pop()
