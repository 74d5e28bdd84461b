"""The lists' filters. None of them reads through the table that it filters."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest

from scheduling.admin.common.access import teams_in
from scheduling.readers import search
from scheduling.tick.snapshot import open_column_ids
from workflows import limits
from workflows.models import Project, ProjectConfig, Task, Workflow
from workflows.selection import SelectionCache
from workflows.titles import workflow_choices

MAX_LISTED = 10
MAX_SAMPLED = 1_000
MAX_SUGGESTED = 100
FAILED = Q(failures__gt=0) & (Q(paused=True) | Q(retry_at__gt=Now()))

Lookups = list[tuple[Any, str]]


class ProjectFilter(admin.SimpleListFilter):
    """A few projects are links. Past that, a box takes the key, and suggests as one types."""

    title = parameter_name = "project"
    template = "scheduling/box_filter.html"
    placeholder = "Key, then Enter"
    project: Project | None

    def lookups(self, request: HttpRequest, model_admin: Any) -> Lookups:
        projects = model_admin.access(request, "view").narrow(Project.objects.all())
        self.keys = list(projects.values_list("key", flat=True))
        self.project = Project.objects.get(key=self.value()) if self.value() in self.keys else None
        self.others = _other_parameters(request, "project")
        self.boxed = len(self.keys) > MAX_LISTED
        if self.boxed:
            return [(self.project.key, self.project.key)] if self.project else []
        return [(key, key) for key in self.keys]

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        return queryset.filter(project=self.project) if self.project else queryset.none()


class TeamFilter(admin.SimpleListFilter):
    title = parameter_name = "team"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Lookups:
        self.teams = teams_in(model_admin.access(request, "view"))
        return [(name, name) for name in self.teams]

    def has_output(self) -> bool:
        return len(self.teams) > 1 or bool(self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (name := self.value()):
            return queryset
        return self.teams[name].narrow(queryset) if name in self.teams else queryset.none()


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"
    _OPEN = {
        "open": ("Open", Q()),
        "approval": ("Awaiting approval", Q(awaiting_approval=True)),
        "failed": ("Failed", FAILED),
        "paused": ("Paused", Q(paused=True)),
        "planning": ("Planning", Q(planning=True)),
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> Lookups:
        ended = [("finished", "Finished"), ("cancelled", "Cancelled")]
        return [*((key, label) for key, (label, _) in self._OPEN.items()), *ended]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (state := self.value()):
            return queryset
        unfinished = Q(column__in=open_column_ids(SelectionCache().workflows()))
        if state in ("finished", "cancelled"):
            return queryset.exclude(unfinished).filter(cancelled_at__isnull=state == "finished")
        if state not in self._OPEN:
            raise IncorrectLookupParameters
        return queryset.filter(unfinished, self._OPEN[state][1])


class LabelFilter(admin.SimpleListFilter):
    """A box takes any label, and suggests those of the newest tasks."""

    title = parameter_name = "label"
    template = "scheduling/box_filter.html"
    boxed = True
    placeholder = "Label, then Enter"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Lookups:
        self.keys = recent_labels(model_admin.get_queryset(request))
        self.others = _other_parameters(request, "label")
        if not self.value():
            return []
        return [(self.value(), str(self.value()))]

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        label = self.value()
        if not label:
            return queryset
        if len(label) > limits.LABEL:
            raise IncorrectLookupParameters
        return search.labelled(queryset, label)


class ParentFilter(admin.SimpleListFilter):
    """A box takes any task's key."""

    title = "epic or parent"
    parameter_name = "parent"
    template = "scheduling/box_filter.html"
    boxed = True
    placeholder = "Its key, then Enter"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Lookups:
        self.others = _other_parameters(request, "parent")
        return [(self.value(), str(self.value()))] if self.value() else []

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        key = (self.value() or "").strip()
        return queryset.filter(parent__key=key) if key else queryset


def recent_labels(tasks: QuerySet[Task]) -> list[str]:
    spellings: dict[str, str] = {}
    for labels in tasks.order_by("-id").values_list("labels", flat=True)[:MAX_SAMPLED]:
        spellings |= {label.casefold(): label for label in labels.splitlines()}
    return sorted(spellings.values(), key=str.casefold)[:MAX_SUGGESTED]


def _other_parameters(request: HttpRequest, name: str) -> list[tuple[str, Any]]:
    """What a filter's box sends along, so that the other filters stay."""
    return [pair for pair in request.GET.items() if pair[0] not in (name, "p")]


class FollowsFilter(admin.SimpleListFilter):
    """By the workflow that a task resolves to, through its selection or its project's default."""

    title = "workflow"
    parameter_name = "follows"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Lookups:
        workflows = Workflow.objects.only("key", "name")
        return list(workflow_choices(workflows).items())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (key := self.value()):
            return queryset
        if key not in dict(self.lookup_choices):
            raise IncorrectLookupParameters
        # With ids in hand, a workflow that is nobody's default is found by index.
        workflow = Workflow.objects.only("id").get(key=key)
        configs = ProjectConfig.objects.filter(default_workflow=workflow)
        by_default = Q(selection=None, project__in=list(configs.values_list("pk", flat=True)))
        return queryset.filter(Q(selection__workflow=workflow) | by_default)
