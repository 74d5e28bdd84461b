from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from scheduling.admin.common.access import require_everywhere
from scheduling.admin.common.edit_view import EditView
from scheduling.admin.common.fields import AmountField
from scheduling.admin.common.pages import url
from scheduling.admin.common.stale import MergingForm
from scheduling.admin.configs.page import PERMISSION
from scheduling.budgets import site_account, this_month
from scheduling.edits import Edit
from scheduling.edits.site_budget import SetSiteBudget
from workflows.models import ProjectConfig


class SiteBudgetForm(MergingForm, forms.Form):
    budget = AmountField(
        help_text="A month, over all projects, in the agents' unit. At it, agents get no more work."
    )


def edit(request: HttpRequest) -> HttpResponse:
    require_everywhere(request, PERMISSION)
    return SiteBudgetView(request).respond()


class SiteBudgetView(EditView):
    template = "scheduling/site_budget.html"
    title = "The site's budget"
    always_asks = False

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request, PERMISSION)
        self.account, self.back = site_account(this_month()), url("index")
        initial = {"budget": self.account.budget}
        self.form = SiteBudgetForm(request.POST or None, initial=initial, label_suffix="")

    def edit(self) -> Edit | None:
        if not self.form.is_valid():
            return None
        return SetSiteBudget(self.form.cleaned_data["budget"])

    def context(self) -> dict[str, Any]:
        return {"opts": ProjectConfig._meta, "form": self.form, "spent": self.account.spent}
