"""A list of rules as a formset."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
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
from workflows.titles import workflow_choices

_QUOTED_OR_SEMICOLON = re.compile(r'("[^"]*")|;')
_GLOBS = ("files", "except_files", "only_files")


@dataclass(frozen=True)
class WorkflowChoices:
    """The workflows that a rule can choose, worked out once for all the forms."""

    workflows: Mapping[str, WorkflowSpec]  # by key
    titles: Mapping[str, str]

    @cached_property
    def steps(self) -> dict[str, str]:
        """Those that a requirement can ask for: each key with its name."""
        steps = [s for w in self.workflows.values() for s in w.steps if not s.delivers]
        names = {step.key: step.name or step.key for step in steps}
        shared = Counter(names.values())
        labels = {
            key: f"{name} ({key})" if shared[name] > 1 else name for key, name in names.items()
        }
        return dict(sorted(labels.items(), key=lambda item: item[1].casefold()))

    @classmethod
    def of(cls, workflows: Mapping[int, WorkflowSpec]) -> "WorkflowChoices":
        return cls(
            {workflow.key: workflow for workflow in workflows.values()},
            workflow_choices(workflows.values()),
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
    # These are a requirement's, and are hidden while a workflow is chosen.
    auto_merge = forms.BooleanField(label="A waiver: merge without approval", required=False)
    approval = forms.BooleanField(label="Require a person's approval", required=False)
    approvers = forms.CharField(
        label="Require the approval of a member of this group",
        max_length=limits.NAME,
        required=False,
    )
    required_steps = forms.MultipleChoiceField(
        label="Require these steps", required=False, widget=forms.CheckboxSelectMultiple
    )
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
        fields["workflow"].choices = {"": "No workflow (a requirement or waiver)", **offer.titles}
        required = {key: key for rule in stored if not rule.workflow for key in rule.steps or ()}
        fields["required_steps"].choices = required | offer.steps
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

    def _in_stored_order(self, ticked: list[str], field: str) -> Sequence[str]:
        """Boxes have no order, so they keep the stored one."""
        for rule in self.stored:
            stored: Sequence[str] = getattr(rule, field) or ()
            if rule.name == self.cleaned_data["name"] and set(stored) == set(ticked):
                return stored
        return ticked

    def clean(self) -> None:
        if self.errors:
            return
        values = {name: self.cleaned_data[name] for name in RuleFields.model_fields}
        if values["share"] is None:
            values["share"] = EVERY_TASK
        values |= {name: self._globs(name) for name in _GLOBS}
        values["priorities"] = self._in_stored_order(values["priorities"], "priorities")
        if values["workflow"]:
            values |= {"steps": self._steps(), "approval": False, "needs": ()}
            values |= {"approvers": "", "auto_merge": False}
        else:
            values["steps"] = self._in_stored_order(self.cleaned_data["required_steps"], "steps")
            values["share"] = EVERY_TASK  # its field is hidden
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
        "required_steps": [] if rule.workflow else list(rule.steps or ()),
        "share": None if rule.share == EVERY_TASK else rule.share,
        "steps": [step.key for step in optional if step.is_on(rule.steps)],
        "steps_of": rule.workflow,
        "steps_chosen": rule.steps is not None,
    }
