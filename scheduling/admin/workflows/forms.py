"""The editor's forms: one for the workflow, one for each column and one for each step."""

from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import Any

from django import forms
from django.utils.text import slugify

from scheduling.admin.common.fields import (
    CountField,
    MillisecondsField,
    NeedsField,
    TextField,
    unless_same,
)
from scheduling.admin.workflows import trait_fields
from workflows import limits, traits
from workflows.columns import ColumnSpec
from workflows.definition import Action, StepSpec, WorkflowSpec
from workflows.exceptions import Invalid
from workflows.traits import RELEASES, Release

ACTIONS = {
    Action.PROMPT.value: "follows the prompt",
    Action.MERGE.value: "merges the branch itself",
    Action.PULL_REQUEST.value: "opens a pull request itself",
}


def _hint(placeholder: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": placeholder})


def key_from(name: str, noun: str, taken: Collection[str]) -> str:
    """A key that is not taken: in ASCII, unless that would drop letters of the name."""
    key = max(slugify(name), slugify(name, allow_unicode=True), key=len) or noun
    numbered = (f"{key[: limits.KEY - 10]}-{number}" for number in count(2))
    return next(each for each in chain([key[: limits.KEY]], numbered) if each not in taken)


def name_unless_same(typed: str, stored: str) -> str:
    """`stored`, if `typed` is only what a box of one line makes of it."""
    return stored if _as_one_line(typed) == _as_one_line(stored).strip() else typed


def _as_one_line(text: str) -> str:
    return text.replace("\r", "").replace("\n", "")


class WorkflowForm(forms.Form):
    name = forms.CharField(max_length=limits.NAME)
    key = forms.CharField(max_length=limits.KEY, required=False, widget=_hint("from the name"))
    description = TextField(rows=2, required=False)
    version = forms.IntegerField(min_value=0, max_value=2**31 - 1, widget=forms.HiddenInput)
    opened = forms.CharField(required=False, widget=forms.HiddenInput)  # the key that it had


class PartForm(forms.Form):
    """A column or a step. Tasks and overrides refer to it by its key, so a stored key is fixed."""

    name = forms.CharField(max_length=limits.NAME, required=False)
    key = forms.CharField(
        max_length=limits.KEY, required=False, strip=False, widget=_hint("from the name")
    )

    def __init__(self, *, stored: WorkflowSpec, **kwargs: Any) -> None:
        super().__init__(label_suffix="", **kwargs)
        self.stored = stored
        by_key = {_as_one_line(part.key): part for part in self.parts()}
        self.old = by_key.get(_as_one_line(self["key"].value() or ""))
        self.fields["key"].widget.attrs["readonly"] = bool(self.old) and not self.empty_permitted

    def parts(self) -> Sequence[Any]:
        raise NotImplementedError

    def clean(self) -> None:
        typed = self.cleaned_data
        name, key = typed.get("name", ""), typed.get("key", "")
        if self.old:
            typed["name"], typed["key"] = name_unless_same(name, self.old.name), self.old.key
        else:
            typed["name"], typed["key"] = name, key.strip()
        if not (typed["key"] or name or self.errors):
            self.add_error("name", forms.ValidationError("Give it a name.", code="required"))


class ColumnForm(PartForm):
    traits = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    release = forms.ChoiceField(label="Released by", choices=RELEASES)
    wait = MillisecondsField(label="After", required=False, widget=_hint("10m"))
    deadline = forms.CharField(
        label="Or at (UTC)", required=False, empty_value=None, widget=_hint("2030-01-31 09:00")
    )
    limit = CountField(required=False)
    stall = MillisecondsField(label="Warn after", required=False, widget=_hint("1d"))

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.entries = trait_fields.salvage(self.old.traits if self.old else [])
        names = dict.fromkeys([*trait_fields.MEANINGS, *self.entries, *sorted(traits.KEPT)])
        field: Any = self.fields["traits"]
        field.choices = [(name, name) for name in names]

    def parts(self) -> Sequence[ColumnSpec]:
        return self.stored.columns

    def clean(self) -> None:
        """The same bounds as a file's, but said of the boxes, and not of the file's settings."""
        super().clean()
        typed, ticked = self.cleaned_data, self.cleaned_data.get("traits", [])
        if "hold" in ticked and not self.errors:
            self._check_hold(typed["release"], typed["wait"], typed["deadline"])
        stall = typed.get("stall")
        if "stall-detection" in ticked and stall is not None and not 0 < stall <= traits.LONGEST_MS:
            self.add_error("stall", "Give more than no time, and at most ten years.")

    def _check_hold(self, release: str, wait: float | None, deadline: str | None) -> None:
        if release == Release.TIMER and wait is None and deadline is None:
            self.add_error("wait", "A timer needs a length of time here, or a moment beside it.")
        if wait is not None and wait > traits.LONGEST_MS:
            self.add_error("wait", "Give at most ten years.")
        try:
            traits.parse([traits.trait("hold", deadlineAt=deadline)])
        except Invalid:
            self.add_error("deadline", "Write it as 2030-01-31 09:00, or in any ISO 8601 form.")

    def trait_boxes(self) -> list[dict[str, Any]]:
        """The checkboxes. Those of traits that are kept but not executed have no meaning."""
        ticked = self["traits"].value() or []
        field: Any = self.fields["traits"]
        return [
            {"name": name, "ticked": name in ticked, "meaning": trait_fields.MEANINGS.get(name)}
            for name, _ in field.choices
        ]

    def spec(self) -> ColumnSpec:
        typed = self.cleaned_data
        entries = trait_fields.from_fields(self.entries, typed)
        return ColumnSpec(typed["key"], typed["name"] or typed["key"], entries)


class StepForm(PartForm):
    column = forms.ChoiceField()  # by its form's prefix, as a new column has no key yet
    prompt = TextField(rows=5)
    optional = forms.BooleanField(required=False)
    default_on = forms.BooleanField(label="On by default", required=False, initial=True)
    action = forms.ChoiceField(label="The runner", choices=ACTIONS, required=False)
    needs = NeedsField(label="Its agent must have", required=False)

    def __init__(self, *, columns: dict[str, str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        field: Any = self.fields["column"]
        field.choices = columns

    def parts(self) -> Sequence[StepSpec]:
        return self.stored.steps

    def spec(self, column: str) -> StepSpec:
        typed = self.cleaned_data
        prompt = unless_same(typed["prompt"], self.old.prompt if self.old else "")
        return StepSpec(
            typed["key"],
            column,
            prompt,
            typed["name"],
            typed["optional"],
            typed["default_on"],
            typed["action"] or Action.PROMPT.value,
            typed["needs"],
        )


class PartFormSet(forms.BaseFormSet[Any]):
    ordering_widget = forms.HiddenInput

    def as_arranged(self) -> list[forms.Form]:
        """The forms in the operator's order, whether they are valid or not."""
        return sorted(self, key=lambda form: str(form["ORDER"].value()).zfill(4))

    def make_keys(self, noun: str) -> None:
        """Give each part of a valid form set that has no key one from its name."""
        parts = [form.cleaned_data for form in self.ordered_forms]
        for part in parts:
            if not part["key"]:
                part["key"] = key_from(part["name"], noun, {each["key"] for each in parts})


def _formset(form: type[PartForm], most: int) -> Any:
    return forms.formset_factory(
        form,
        PartFormSet,
        extra=0,
        can_order=True,
        can_delete=True,
        absolute_max=3 * most,
        max_num=most,
    )


ColumnFormSet = _formset(ColumnForm, limits.COLUMNS)
StepFormSet = _formset(StepForm, limits.STEPS)
