"""Editing a list of rules: change, preview, confirm."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect

from scheduling.admin.changes.undo import offer_undo
from scheduling.admin.common import previews
from scheduling.admin.common.pages import actor, may, page, require, url
from scheduling.admin.rules.forms import Offer, rule_formset
from scheduling.admin.rules.rows import Rows
from scheduling.edits import differences
from scheduling.edits import rules as operations
from scheduling.edits.previewing import Preview
from scheduling.edits.rule_fields import check_rules
from workflows.exceptions import Invalid, NotFound, Refused, Stale
from workflows.lookup import find_project
from workflows.models import Change, Project, ProjectConfig, Rule
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache

VIEW = "workflows.view_rule"
CHANGE = "workflows.change_rule"
MAX_LISTED_PROJECTS = 50
STALE_ADVICE = (
    "Your edits are not saved. The preview shows what your list would do to theirs; "
    "Cancel opens theirs."
)


def edit(request: HttpRequest) -> HttpResponse:
    """`?project=KEY` is that project's list. `&rule=NAME&share=N` opens with a share changed."""
    require(request, VIEW)
    if request.method == "POST" or "share" in request.GET:
        require(request, CHANGE)
    return RulesPage(request).respond()


class RulesPage:
    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        self.project = _project(request)
        self.offer = Offer.of(SelectionCache().workflows())
        self.stored = operations.read_rules(self.project)
        self.refusals: list[str] = []
        self.proposal: dict[str, Any] = {}
        self.address = url("workflows_rule_changelist")
        if self.project:
            self.address = url("workflows_rule_changelist", project=self.project.key)

    def respond(self) -> HttpResponse:
        if self.request.method != "POST":
            return self._open()
        formset = rule_formset(self.request.POST, self.stored, self.offer)
        version = self.request.POST.get("version", "")
        if not formset.is_valid():
            self.refusals += formset.non_form_errors() or ["Please correct the rules marked below."]
            return self._draw(formset, version)
        try:
            rules = check_rules(formset.rules(), self.offer.workflows.values())
            if rules == self.stored:
                messages.info(self.request, "Nothing was changed.")
                return HttpResponseRedirect(self.address)
            preview = self._propose(rules)
            if self._is_current(version) and "confirm" in self.request.POST:
                preview.confirm(self.request.POST["confirm"])
                return self._save(rules, version)
            version = operations.rules_version(self.stored)
        except Refused as error:
            self.refusals.append(f"{error}.")
        return self._draw(formset, version)

    def _is_current(self, version: str) -> bool:
        try:
            operations.check_version(self.project, self.stored, version)
        except Stale as error:
            self.refusals.append(f"{error}. {STALE_ADVICE}")
            return False
        return True

    def _open(self) -> HttpResponse:
        rules = self.stored
        if "share" in self.request.GET:
            try:
                rules = self._with_share(self.request.GET.get("rule"), self.request.GET["share"])
                if rules != self.stored:
                    self._propose(rules)
            except Refused as error:
                self.refusals.append(f"{error}.")
        formset = rule_formset(None, rules, self.offer)
        return self._draw(formset, operations.rules_version(self.stored))

    def _with_share(self, name: str | None, share: str) -> list[RuleSpec]:
        """The stored list with one rule's share changed. A share of 0 removes the rule."""
        if share not in map(str, range(101)):
            raise Invalid("a share is a whole number from 0 to 100")
        if name not in [rule.name for rule in self.stored]:
            raise NotFound(f'there is no rule "{name}" in this list any more')
        if share == "0":
            return [rule for rule in self.stored if rule.name != name]
        return [replace(r, share=int(share)) if r.name == name else r for r in self.stored]

    def _propose(self, rules: Sequence[RuleSpec]) -> Preview:
        preview = operations.preview_rules(self.project, rules)
        _, values = operations.differences(*map(operations.by_title, (self.stored, rules)))
        self.proposal = {
            "preview": previews.context(self.request, preview),
            "differences": differences.stored(values),
        }
        return preview

    def _save(self, rules: Sequence[RuleSpec], version: str) -> HttpResponse:
        change = operations.save_rules(
            self.project, rules, actor=actor(self.request), version=version
        )
        if change:
            offer_undo(self.request, f"Saved: {change.summary}.", [change])
        return HttpResponseRedirect(self.address)

    def _draw(self, formset: Any, version: str) -> HttpResponse:
        rows = Rows(self.project, self.offer)
        changes = Change.objects.filter(subject=Change.Subject.RULES, project=self.project)
        context = {
            "opts": Rule._meta,
            "tab": "rule",
            "project": self.project,
            "frame": "scheduling/project_page.html" if self.project else "scheduling/page.html",
            "address": self.address,
            "formset": formset,
            "version": version,
            "refusals": self.refusals,
            "rows": rows.editable(formset.in_order(), self.stored),
            "left_behind": rows.left_behind(self.stored),
            "steps": self.offer.steps_by_workflow(),
            "editable": may(self.request, CHANGE),
        }
        if may(self.request, "workflows.view_change"):
            context["changes"] = changes.defer("undo", "values")[:5]
        if self.project:
            context["inherited"] = rows.inherited(operations.read_rules(None), formset.rules())
            configs = ProjectConfig.objects.filter(project=self.project)
            default = configs.values_list("default_workflow__key", flat=True).first()
            context["default"] = self.offer.titles.get(default or "")
        else:
            projects = Project.objects.annotate(count=Count("rules")).order_by("-count", "key")
            context["projects"] = projects[:MAX_LISTED_PROJECTS]
        title = "Rules" if self.project else "The site's rules"
        return page(self.request, "scheduling/rules/list.html", title, **context, **self.proposal)


def _project(request: HttpRequest) -> Project | None:
    if not request.GET.get("project"):
        return None
    try:
        return find_project(request.GET["project"])
    except Refused:
        raise Http404 from None
