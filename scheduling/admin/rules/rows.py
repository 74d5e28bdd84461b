"""What the page says beside each rule: its tasks, and whether it can ever match."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count

from scheduling.admin.common.pages import url
from scheduling.admin.rules.forms import RuleForm, WorkflowChoices
from scheduling.planner.choosing import shadowed_by
from scheduling.teams import ProjectAccess
from workflows.models import Project, TaskWorkflowSelection
from workflows.rules import RuleSpec

Row = dict[str, Any]


class Rows:
    def __init__(
        self, project: Project | None, offer: WorkflowChoices, seen: ProjectAccess
    ) -> None:
        self.project = project
        self.offer = offer
        chosen = seen.narrow(TaskWorkflowSelection.objects.filter(finished=False).exclude(rule=""))
        if project:
            chosen = chosen.filter(project=project)
        counts = chosen.order_by().values_list("rule", "site_rule").annotate(Count("task"))
        self.counts = {(name, site): count for name, site, count in counts}

    def editable(self, forms: Sequence[RuleForm], stored: Sequence[RuleSpec]) -> list[Row]:
        rows = []
        earlier: list[RuleSpec] = []
        for form in forms:
            row: Row = {"form": form, "open": form.rule not in stored}
            if form.rule:
                row |= self._row(form.rule, earlier, site=self.project is None)
                if not form["DELETE"].value():
                    earlier.append(form.rule)
            rows.append(row)
        return rows

    def inherited(self, rules: Sequence[RuleSpec], own: Sequence[RuleSpec]) -> list[Row]:
        """The site's rules, as they are tried after a project's own."""
        return [self._row(rule, [*own, *rules[:n]], site=True) for n, rule in enumerate(rules)]

    def left_behind(self, stored: Sequence[RuleSpec]) -> list[Row]:
        """Rules that are gone, whose started tasks have stayed on their workflows."""
        site, names = self.project is None, {rule.name for rule in stored}
        gone = [name for name, of_site in self.counts if of_site == site and name not in names]
        return [{"name": name, **self._tasks(name, site)} for name in sorted(gone)]

    def _row(self, rule: RuleSpec, earlier: Sequence[RuleSpec], *, site: bool) -> Row:
        if not rule.workflow:
            return {"rule": rule}
        return {
            "rule": rule,
            "workflow": self.offer.titles[rule.workflow],
            "shadow": shadowed_by(rule, earlier),
            **self._tasks(rule.name, site),
        }

    def _tasks(self, name: str, site: bool) -> Row:
        query: dict[str, object] = {"rule": name, "site_rule": int(site), "finished": 0}
        if self.project:
            query["project"] = self.project.key
        return {
            "count": self.counts.get((name, site), 0),
            "tasks": url("workflows_taskworkflowselection_changelist", **query),
        }
