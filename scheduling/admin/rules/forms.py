"""A list of rules as a formset."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

from scheduling.admin.common.base import refuse
from scheduling.admin.common.fields import CountField, TextField
from scheduling.edits.rule_fields import RuleFields, check_rule
from scheduling.tasks.edits import split_list
from workflows import limits
from workflows.definition import StepSpec, WorkflowSpec
from workflows.exceptions import Invalid
from workflows.rules import EVERY_TASK, PRIORITIES, RuleSpec
from workflows.titles import titles

_QUOTED_OR_SEMICOLON = re.compile(r'("[^"]*")|;')
_GLOBS = ("files", "except_files", "only_files")


@dataclass(frozen=True)
class WorkflowChoices:
    """The workflows that a rule can choose, worked out once for all the forms."""

    workflows: Mapping[str, WorkflowSpec]  # by key
    titles: Mapping[str, str]

    @classmethod
    def of(cls, workflows: Mapping[int, WorkflowSpec]) -> "WorkflowChoices":
        named = sorted(titles(workflows.values()).items(), key=lambda item: item[1].casefold())
        return cls(
            {workflow.key: workflow for workflow in workflows.values()},
            {workflows[pk].key: title for pk, title in named},
        )

    def optional_steps(self, key: str) -> list[StepSpec]:
        if key not in self.workflows:
            return []
        return [step for step in self.workflows[key].steps if step.optional]

    def steps_by_workflow(self) -> dict[str, list[tuple[str, str, bool]]]:
        """For the page's script, which draws the boxes when another workflow is chosen."""
        return {
            key: [(s.key, s.name or s.key, s.default_on) for s in self.optional_steps(key)]
            for key in self.workflows
        }


class LabelsField(forms.CharField):
    """Labels between commas or semicolons. One that has either itself is in double quotes."""

    def __init__(self, label: str, placeholder: str = "") -> None:
        widget = forms.TextInput({"placeholder": placeholder or False})
        longest = limits.LABELS * limits.LABEL
        super().__init__(label=label, required=False, max_length=longest, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, tuple | list):
            return ", ".join(map(_quoted, value))
        return value

    def clean(self, value: Any) -> list[str]:
        text = _QUOTED_OR_SEMICOLON.sub(lambda match: match[1] or ",", super().clean(value))
        rows = csv.reader(text.splitlines(), skipinitialspace=True)
        return [label for row in rows for label in row]


def _quoted(label: str) -> str:
    if re.search('[,;"]', label):
        return '"{}"'.format(label.replace('"', '""'))
    return label


class StepsField(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        """`RuleForm.clean` checks them, once it knows the workflow."""
        return True


class RuleForm(forms.Form):
    name = forms.CharField(max_length=limits.KEY)
    labels = LabelsField("With any of these labels", "bug, hotfix")
    not_labels = LabelsField("With none of these labels")
    priorities = forms.MultipleChoiceField(
        label="With one of these priorities",
        choices={name: name for name in PRIORITIES},
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    files = TextField(  # type: ignore[assignment]  # Django moves it out of `Form.files`' way
        label="With a file that matches one of these globs",
        rows=2,
        placeholder="**/migrations/**",
        required=False,
    )
    except_files = TextField(label="Not counting files that match", rows=2, required=False)
    only_files = TextField(label="With only files that match", rows=2, required=False)
    share = CountField(
        label="Share, in %", placeholder="100", min_value=0, max_value=EVERY_TASK, required=False
    )
    workflow = forms.ChoiceField(label="Follow the workflow", required=False)
    # These three are a requirement's, and are hidden while a workflow is chosen.
    approval = forms.BooleanField(label="Require a person's approval", required=False)
    required_steps = LabelsField("Require these steps", "security, docs")
    needs = LabelsField("Require an agent that has", "gpu, careful")
    steps = StepsField(label="Optional steps", required=False, widget=forms.CheckboxSelectMultiple)
    # The workflow whose steps the boxes are, and whether they were chosen or are its defaults.
    steps_of = forms.CharField(required=False, widget=forms.HiddenInput)
    steps_chosen = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(
        self, *args: Any, offer: WorkflowChoices, stored: Sequence[RuleSpec], **kwargs: Any
    ) -> None:
        kwargs["label_suffix"] = ""
        super().__init__(*args, **kwargs)
        self.offer = offer
        self.stored = stored
        self.rule: RuleSpec | None = self.initial.get("rule")
        fields: Any = self.fields
        fields["workflow"].choices = {"": "None: this is a requirement", **offer.titles}
        optional = offer.optional_steps(self["steps_of"].value())
        fields["steps"].choices = {step.key: step.name or step.key for step in optional}

    def _globs(self, name: str) -> list[str]:
        """Commas part globs as new lines do, but not in a glob that is stored with one."""
        stored = {glob for rule in self.stored for glob in getattr(rule, name)}
        globs = []
        for line in self.cleaned_data[name].splitlines():
            if line in stored:
                globs.append(line)
            else:
                globs += split_list(line)
        return globs

    def clean_priorities(self) -> Sequence[str]:
        """Boxes have no order, so they keep the stored one."""
        ticked: list[str] = self.cleaned_data["priorities"]
        for rule in self.stored:
            if rule.name == self.cleaned_data.get("name") and set(rule.priorities) == set(ticked):
                return rule.priorities
        return ticked

    def clean(self) -> None:
        if self.errors:
            return
        values = {name: self.cleaned_data[name] for name in RuleFields.model_fields}
        if values["share"] is None:
            values["share"] = EVERY_TASK
        values |= {name: self._globs(name) for name in _GLOBS}
        if values["workflow"]:
            values |= {"steps": self._steps(), "approval": False, "needs": ()}
        else:
            values["steps"] = [key for key in self.cleaned_data["required_steps"] if key.strip()]
        rule = RuleSpec(**values)
        try:
            self.rule = check_rule(rule, self.offer.workflows.values())
        except Invalid as error:
            refuse(self, error)

    def _steps(self) -> list[str] | None:
        """Boxes left at the defaults go on following the workflow's."""
        values = self.cleaned_data
        if values["steps_of"] != values["workflow"]:
            return None
        optional = self.offer.optional_steps(values["workflow"])
        ticked = [step.key for step in optional if step.key in values["steps"]]
        defaults = [step.key for step in optional if step.default_on]
        if ticked == defaults and not values["steps_chosen"]:
            return None
        return ticked


class BaseRuleFormSet(forms.BaseFormSet[RuleForm]):
    ordering_widget = forms.HiddenInput

    def initial_form_count(self) -> int:
        """A sent list is read as it is, whatever it was drawn from."""
        if self.is_bound:
            return self.total_form_count()
        return super().initial_form_count()

    def in_order(self) -> list[RuleForm]:
        """As the page had them, valid or not."""
        return sorted(self.forms, key=lambda form: _position(form["ORDER"].value()))

    def rules(self) -> list[RuleSpec]:
        return [form.rule for form in self.in_order() if form.rule and not form["DELETE"].value()]


def _position(order: object) -> int:
    text = str(order)
    if text.isdecimal() and len(text) < 6:
        return int(text)
    return limits.RULES


def rule_formset(data: QueryDict | None, rules: Sequence[RuleSpec], offer: WorkflowChoices) -> Any:
    """Showing `rules`, or with `data`, what was made of them."""
    factory = forms.formset_factory(
        RuleForm,
        BaseRuleFormSet,
        extra=0,
        can_order=True,
        can_delete=True,
        max_num=limits.RULES,
        absolute_max=2 * limits.RULES,
        validate_max=True,
    )
    given = {"offer": offer, "stored": rules}
    if data is not None:
        return factory(data, prefix="rules", form_kwargs=given)
    initial = [_initial(rule, offer) for rule in rules]
    return factory(initial=initial, prefix="rules", form_kwargs=given)


def _initial(rule: RuleSpec, offer: WorkflowChoices) -> dict[str, Any]:
    optional = offer.optional_steps(rule.workflow)
    return RuleFields.of(rule) | {
        "rule": rule,
        **{name: "\n".join(getattr(rule, name)) for name in _GLOBS},
        "required_steps": () if rule.workflow else rule.steps,
        "share": None if rule.share == EVERY_TASK else rule.share,
        "steps": [step.key for step in optional if step.is_on(rule.steps)],
        "steps_of": rule.workflow,
        "steps_chosen": rule.steps is not None,
    }
