from typing import Any

from django import forms

from scheduling.admin.common.fields import (
    NeedsField,
    TextField,
    one_line,
    take_any_length,
)
from scheduling.readers.relations import dependency_names
from scheduling.tasks.edits import TaskEdit, split_list
from scheduling.teams import NO_PROJECT, ProjectAccess
from workflows import limits
from workflows.models import Priority, Task, Workflow
from workflows.titles import workflow_choices

# An edit of these holds only for the version that the form showed. An edit of any other field
# holds while that field is as it was shown, so that a move made meanwhile does not refuse a title.
_VERSIONED = {"workflow", "paused", "planning", "awaiting_approval", "pr_url"}
_LONGEST_FILES = limits.FILES * (limits.PATH + 1)


def _wide(**attrs: str) -> forms.TextInput:
    return forms.TextInput({"class": "vLargeTextField", **attrs})


def _workflows() -> dict[str, str]:
    chosen = workflow_choices(Workflow.objects.only("key", "name"))
    return {"": "By the rules, or the project's default"} | chosen


class TaskForm(forms.ModelForm[Task]):
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)
    key = forms.CharField(
        max_length=limits.KEY, required=False, help_text="Left empty, it is the next number."
    )
    title = forms.CharField(max_length=limits.TITLE, widget=_wide())
    description = TextField(rows=6, required=False, help_text="In Markdown.")
    labels = TextField(rows=2, required=False, help_text="One per line, or with commas.")
    needs = NeedsField(
        required=False,
        help_text="What an agent must have to claim the task, such as gpu. Separate needs with "
        "commas.",
    )
    workflow = forms.ChoiceField(choices=_workflows, required=False)
    depends_on = forms.CharField(
        required=False,
        widget=_wide(),
        help_text="Keys of tasks, separated by commas. Write PROJECT/KEY for a task in another "
        "project.",
    )
    unplaced_links = TextField(
        label="Issues not here",
        rows=2,
        required=False,
        help_text="Issues that block this task in its tracker, and were not imported. Remove a "
        "line to stop waiting for that issue.",
    )
    parent_key = forms.CharField(
        label="Parent", max_length=limits.KEY, required=False, help_text="A key in this project."
    )
    # Django takes declared fields off the class, so this does not hide the form's uploads.
    files: Any = TextField(
        rows=2,
        required=False,
        max_length=_LONGEST_FILES,
        help_text="Paths and globs, one per line.",
    )
    pr_url = forms.CharField(
        label="Pull request", max_length=limits.URL, required=False, widget=_wide()
    )

    access: ProjectAccess = NO_PROJECT  # the projects whose tasks its user may see

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored_labels = str(self.instance.labels).splitlines()
        for field in self.fields.values():
            take_any_length(field)
        if not self.instance.unplaced_links:
            del self.fields["unplaced_links"]
        if not self.instance.pk:
            del self.fields["version"]
            return
        del self.fields["key"]
        by_hand = Workflow.objects.filter(selections=self.instance.pk, selections__rule="")
        names = dependency_names([self.instance.pk], self.access)[self.instance.pk]
        self.initial["parent_key"] = self.instance.parent.key if self.instance.parent else ""
        self.initial["unplaced_links"] = self.instance.unplaced_links
        self.initial["version"] = self.instance.version
        self.initial["workflow"] = by_hand.values_list("key", flat=True).first()
        self.initial["depends_on"] = ", ".join(names)
        self.initial["title"] = one_line(self.instance.title)

    def clean_files(self) -> str:
        if "files" not in self.changed_data:
            return str(self.cleaned_data["files"])
        for line in self.cleaned_data["files"].splitlines():
            if len(split_list(line)) > 1:
                raise forms.ValidationError(
                    "“%(line)s” has a comma or a semicolon. Put each path on a line of its own, "
                    "or write ? for a comma that is part of a name.",
                    code="comma",
                    params={"line": line[: limits.PATH]},
                )
        return str(self.cleaned_data["files"])

    def edit(self, *, new: bool) -> TaskEdit:
        """Only what the operator changed, so that whatever has happened meanwhile stands."""
        if new:
            given = [name for name, value in self.cleaned_data.items() if value != ""]
            return TaskEdit(**self._values(given))
        changed = self._values(self.changed_data)
        version = None
        if _VERSIONED.intersection(changed):
            version = self.cleaned_data["version"]
        return TaskEdit(key=self.instance.key, version=version, **changed)

    def _values(self, names: list[str]) -> dict[str, Any]:
        readers: dict[str, Any] = {
            "priority": _priority_name,
            "depends_on": split_list,
            "unplaced_links": str.splitlines,
            "files": str.splitlines,
            "needs": str.splitlines,
            "labels": self._split_labels,
        }
        values = {}
        for name in set(names) - {"project", "version"}:
            values[name] = self.cleaned_data[name]
            if name in readers:
                values[name] = readers[name](values[name])
        if "parent_key" in values:
            values["parent"] = values.pop("parent_key")
        return values

    def _split_labels(self, text: str) -> list[str]:
        """A label that came with a comma in it, from another tracker, stays whole."""
        labels = []
        for line in text.splitlines():
            if line.strip() in self.stored_labels:
                labels.append(line)
            else:
                labels += split_list(line)
        return labels


def _priority_name(number: int) -> str:
    return str(Priority(number).label)
