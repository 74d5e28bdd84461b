"""Editing a list of rules: change, preview, confirm."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone

from scheduling.admin.common.access import (
    ONLY_VIEWED,
    find,
    may,
    require,
)
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.pages import url
from scheduling.admin.rules.forms import WorkflowChoices, rule_formset
from scheduling.admin.rules.rows import Row, Rows
from scheduling.edits import Edit, Preview
from scheduling.edits.rules import SetRules, read_rules, rules_version
from scheduling.teams import visible_to
from workflows.exceptions import Invalid, NotFound
from workflows.models import Change, Project, ProjectConfig, Rule
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache

VIEW = "workflows.view_rule"
CHANGE = "workflows.change_rule"
MAX_LISTED_PROJECTS = 50
LATEST_CHANGES = 5


def edit(request: HttpRequest) -> HttpResponse:
    """`?project=KEY` is that project's list. `&rule=NAME&share=N` opens with a share changed."""
    project = _project(request)
    editing = request.method == "POST" or "share" in request.GET
    if editing and not visible_to(request.user, CHANGE).covers(project):
        raise PermissionDenied(ONLY_VIEWED)
    return RulesView(request, project).respond()


class RulesView(EditView):
    template = "scheduling/rules/list.html"

    def __init__(self, request: HttpRequest, project: Project | None) -> None:
        super().__init__(request, CHANGE)
        self.project, self.seen = project, require(request, VIEW)
        self.key = self.project.key if self.project else None
        self.workflows = SelectionCache().workflows()
        self.offer = WorkflowChoices.of(self.workflows)
        self.stored = read_rules(self.key, self.workflows)
        self.changes = Change.objects.filter(subject=Change.Subject.RULES, project=self.project)
        sent = request.POST if request.method == "POST" else None
        self.formset = rule_formset(sent, self.stored, self.offer)
        self.version = request.POST.get("version", "") if sent else rules_version(self.stored)
        self.title, self.back = "The site's rules", url("workflows_rule_changelist")
        if self.project:
            self.title, self.back = "Rules", url("workflows_rule_changelist", project=self.key)

    def edit(self) -> Edit | None:
        if self.formset.is_bound:
            return self._sent()
        if "share" not in self.request.GET:
            return None
        rules = self._with_share(self.request.GET.get("rule"), self.request.GET["share"])
        self.formset = rule_formset(None, rules, self.offer)
        return SetRules(self.key, rules) if rules != self.stored else None

    def asks(self, shown: Preview) -> bool:
        return bool(shown.differences) or not self.formset.is_bound

    def _sent(self) -> Edit | None:
        if not self.formset.is_valid():
            faults = self.formset.non_form_errors()
            self.refusals += faults or ["Please correct the rules marked below."]
            return None
        rules = self.formset.rules()
        if self.version != rules_version(self.stored) and rules != self.stored:
            self.refusals.append(
                f"These rules have changed since you opened them: {self._missed()}. Your edits are "
                "not saved. The preview shows what would change if your list replaced the present "
                "list."
            )
            self.confirmed, self.version = False, rules_version(self.stored)
        return SetRules(self.key, rules)

    def _missed(self) -> str:
        told = []
        for change in self.changes[:LATEST_CHANGES]:
            if change.undo["new"] == self.version:
                break
            at = timezone.localtime(change.at)
            told.append(f"{change.summary} ({change.actor}, {at:%b %d %H:%M})")
        return "; ".join(reversed(told)) or "they were edited in the database"

    def _with_share(self, name: str | None, share: str) -> list[RuleSpec]:
        """The stored list with one rule's share changed. A share of 0 removes the rule."""
        if share not in map(str, range(101)):
            raise Invalid("a share is a whole number from 0 to 100")
        if name not in [rule.name for rule in self.stored]:
            raise NotFound(f'there is no rule "{name}" in this list any more')
        if share == "0":
            return [rule for rule in self.stored if rule.name != name]
        return [replace(r, share=int(share)) if r.name == name else r for r in self.stored]

    def _warnings(self, rows: list[Row]) -> Iterator[str]:
        for row in rows:
            if "rule" not in row or row["form"]["DELETE"].value():
                continue
            if row.get("shadow"):
                yield (
                    f"“{row['rule'].name}” would never choose: “{row['shadow'].name}”, above it, "
                    "takes all of its tasks"
                )

    def context(self) -> dict[str, Any]:
        rows = Rows(self.project, self.offer, self.seen)
        own = rows.editable(self.formset.in_order(), self.stored)
        context = {
            "opts": Rule._meta,
            "tab": "rule",
            "project": self.project,
            "frame": "scheduling/project_page.html" if self.project else "scheduling/page.html",
            "formset": self.formset,
            "version": self.version,
            "rows": own,
            "warnings": list(self._warnings(own)),
            "left_behind": rows.left_behind(self.stored),
            "steps": self.offer.steps_by_workflow(),
            "editable": self.access.covers(self.project),
        }
        if may(self.request, "workflows.view_change"):
            context["changes"] = self.changes.defer("undo", "values")[:LATEST_CHANGES]
        if self.project:
            site_rules = read_rules(None, self.workflows)
            context["inherited"] = rows.inherited(site_rules, self.formset.rules())
            configs = ProjectConfig.objects.filter(project=self.project)
            default = configs.values_list("default_workflow__key", flat=True).first()
            context["default"] = self.offer.titles.get(default or "")
        else:
            projects = Project.objects.annotate(count=Count("rules")).order_by("-count", "key")
            context["projects"] = self.seen.narrow(projects)[:MAX_LISTED_PROJECTS]
        return context


def _project(request: HttpRequest) -> Project | None:
    key = request.GET.get("project")
    if not key:
        return None
    if "\0" in key:
        raise Http404
    return find(request, Project.objects.all(), VIEW, key=key)
