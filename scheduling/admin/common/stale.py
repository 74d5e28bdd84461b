"""Forms that somebody else's save has overtaken."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.text import Truncator

from scheduling.admin.common.fields import plain

MAX_NAMED_SAVES = 10
MAX_QUOTED = 2_000  # characters of their value


class MergingForm(forms.BaseForm):
    """Lays its author's edits over what is stored now, which the form's `initial` has to be.

    Each field carries the value that it showed, by Django's `show_hidden_initial`. One that was not
    edited takes the stored value, so `changed_data` names only the author's edits. One that both
    have changed is an error once; saving again replaces theirs. `BaseAdmin` mixes this into each
    form that changes a row.
    """

    reports_clashes = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.clashes: list[str] = []
        merged = [field for field in self if not field.is_hidden]
        for field in merged:
            field.field.show_hidden_initial = True
        if self.is_bound:
            sent, self.data = self.data, self.data.copy()  # type: ignore[attr-defined]
            knows_shown = any(field.html_initial_name in sent for field in merged)
            for field in merged:
                self._merge(field, knows_shown)
        if self.clashes and self.reports_clashes:
            self.catch_up()

    def full_clean(self) -> None:
        super().full_clean()
        for name in self.clashes if self.reports_clashes else ():
            field = self[name]
            self.add_error(name, "Somebody else has changed this field too. Your value is shown.")
            self.add_error(
                None,
                f"Somebody else changed the {str(field.label).lower()} after you opened it, "
                f"to “{Truncator(_in_words(field)).chars(MAX_QUOTED)}”. Nothing was changed. "
                "Save again to replace their value.",
            )

    def catch_up(self) -> None:
        """Once its author has been told, let the next save apply to the stored one."""
        if "version" in self.fields:
            self.data["version"] = self["version"].initial  # type: ignore[index]

    def _merge(self, field: forms.BoundField, knows_shown: bool) -> None:
        data: Any = self.data
        stored = _as_sent(field, field.field.prepare_value(field.initial))
        several = getattr(field.field.widget, "allow_multiple_selected", False)
        if knows_shown and (several or field.html_initial_name in data):
            shown = _as_sent(field, data.getlist(field.html_initial_name))
            mine = _as_sent(field, field.data)
            if _same(mine, shown):
                data.setlist(field.html_name, stored)
            elif not _same(stored, shown) and not _same(stored, mine):
                self.clashes.append(field.name)
        data.setlist(field.html_initial_name, stored)


def _as_sent(field: forms.BoundField, value: Any) -> list[str]:
    """As the texts that a browser would send."""
    values = value if isinstance(value, list | tuple) else [value]
    if isinstance(field.field, forms.BooleanField):
        return [str(any(map(field.field.to_python, values)))]
    return ["" if each is None else str(each) for each in values]


def _same(one: list[str], other: list[str]) -> bool:
    return set(map(plain, one)) - {""} == set(map(plain, other)) - {""}


def _in_words(field: forms.BoundField) -> str:
    stored = _as_sent(field, field.field.prepare_value(field.initial))
    labels = {str(value): str(label) for value, label in getattr(field.field, "choices", ())}
    return ", ".join(labels.get(value, value) for value in stored)


def saved_since(saves: Sequence[tuple[str, str]]) -> str:
    """A sentence or two from each save's actor and summary, newest first."""
    if not saves:
        return ""
    last, *earlier = [
        f"{actor or 'somebody'} ({summary})" for actor, summary in saves[:MAX_NAMED_SAVES]
    ]
    if len(saves) > MAX_NAMED_SAVES:
        earlier.append(f"and {len(saves) - MAX_NAMED_SAVES:,} more")
    if not earlier:
        return f"Last saved by {last}."
    return f"Last saved by {last}. Before that by {'; '.join(earlier)}."
