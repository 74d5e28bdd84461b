"""Form fields that give back what was stored when nobody has edited them."""

import re
from typing import Any

from django import forms

from scheduling.edits.settings import as_written
from workflows import limits
from workflows.exceptions import Invalid
from workflows.needs import clean_needs
from workflows.traits import UNITS, in_units


class TextField(forms.CharField):
    """Many lines of text. Browsers send every line end as CRLF."""

    def __init__(self, *, rows: int = 4, placeholder: str = "", **kwargs: Any) -> None:
        widget = forms.Textarea({"rows": rows, "placeholder": placeholder or False})
        kwargs.setdefault("max_length", limits.TEXT)
        super().__init__(widget=widget, **kwargs)
        take_any_length(self)

    def to_python(self, value: Any) -> str:
        return plain(super().to_python(value) or "")


class CountField(forms.IntegerField):
    """A limit. It is a text box, as a number box sends nothing at all for a slip such as `2e`."""

    def __init__(self, *, placeholder: str = "", **kwargs: Any) -> None:
        attrs = {"inputmode": "numeric", "class": "tb-count", "placeholder": placeholder or False}
        kwargs.setdefault("min_value", 1)
        kwargs.setdefault("max_value", limits.COUNT)
        kwargs.setdefault("widget", forms.TextInput(attrs))
        super().__init__(**kwargs)


class AmountField(forms.FloatField):
    """A limit on cost, or none. It is a text box, as `CountField` is."""

    def __init__(self, **kwargs: Any) -> None:
        attrs = {"inputmode": "decimal", "class": "tb-count", "placeholder": "none"}
        widget = forms.TextInput(attrs)
        super().__init__(
            required=False, min_value=0, max_value=limits.COST, widget=widget, **kwargs
        )

    def prepare_value(self, value: Any) -> Any:
        return as_written(value)


class NeedsField(forms.CharField):
    """Typed with commas, and stored one per line."""

    def prepare_value(self, value: Any) -> str:
        return ", ".join((value or "").splitlines())

    def to_python(self, value: Any) -> str:
        try:
            return clean_needs([value or ""])
        except Invalid as error:
            raise forms.ValidationError(str(error), code="invalid") from error


class MillisecondsField(forms.CharField):
    """A length of time, written as 90s, 10m, 2h or 1d."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int | float):
            return value
        return in_units(value)

    def clean(self, value: Any) -> float | None:
        if not (text := super().clean(value)):
            return None
        if not (match := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) *(ms|[smhd])", text.lower())):
            raise forms.ValidationError("Write it as 90s, 10m, 2h or 1d.", code="invalid")
        milliseconds = float(match[1]) * UNITS[match[2]]
        return int(milliseconds) if milliseconds.is_integer() else milliseconds


def take_any_length(field: forms.Field) -> None:
    """A browser cuts a paste down to `maxlength` without a word. The form's error says why."""
    field.widget.attrs.pop("maxlength", None)


def one_line(text: str) -> str:
    """For a one-line input. It drops line breaks, which would pass for an edit."""
    return " ".join(text.splitlines())


def unless_same(typed: str, stored: str) -> str:
    """`stored`, if `typed` is only what a browser and a form make of it."""
    return stored if typed == plain(stored) else typed


def plain(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text).strip()
