"""The site's budget or, with `?team=NAME`, a team's."""

from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.http import Http404, HttpRequest, HttpResponse

from scheduling.admin.common.access import require_everywhere
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.fields import AmountField
from scheduling.admin.common.pages import url
from scheduling.admin.common.stale import MergingForm
from scheduling.admin.configs.page import PERMISSION
from scheduling.budgets import TEAM, account_named, this_month
from scheduling.edits import Edit
from scheduling.edits.budgets import SetBudget
from scheduling.texts import COST_UNIT
from workflows.models import ProjectConfig


class BudgetForm(MergingForm, forms.Form):
    budget = AmountField(
        help_text=f"The most that agents may spend in a month, over all these projects. {COST_UNIT}"
    )


def edit(request: HttpRequest) -> HttpResponse:
    require_everywhere(request, PERMISSION)
    team = request.GET.get("team")
    if team is not None and team not in Group.objects.values_list("name", flat=True):
        raise Http404
    return BudgetView(request, team).respond()


class BudgetView(EditView):
    template = "scheduling/budget.html"
    always_asks = False

    def __init__(self, request: HttpRequest, team: str | None) -> None:
        super().__init__(request, PERMISSION)
        self.account = account_named(TEAM + team if team else "", this_month())
        self.team, self.back = team, url("index")
        self.title = f"The budget of {self.account.owner}"
        initial = {"budget": self.account.budget}
        self.form = BudgetForm(request.POST or None, initial=initial, label_suffix="")

    def edit(self) -> Edit | None:
        if not self.form.is_valid():
            return None
        return SetBudget(self.form.cleaned_data["budget"], self.team)

    def context(self) -> dict[str, Any]:
        return {"opts": ProjectConfig._meta, "form": self.form, "spent": self.account.spent}
