"""A list whose address may hold anything, such as a number that no database can compare."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import EmptyResultSet
from django.db.models import QuerySet
from django.http import HttpRequest

from workflows import limits

_MAX_PARAMETERS = 30_000  # SQLite takes 32,766 in a query


class CheckedList(ChangeList):
    """Django checks a filter as it builds the query. Much can still fail when that is run."""

    def get_queryset(self, request: HttpRequest, *args: Any, **kwargs: Any) -> QuerySet[Any]:
        if len(self.query) > limits.SEARCH:
            messages.error(request, f"A search takes at most {limits.SEARCH} characters.")
            raise IncorrectLookupParameters
        try:
            self._check_address()
            rows = super().get_queryset(request, *args, **kwargs)
            _check_query(rows)
        except (IncorrectLookupParameters, OverflowError, ValueError) as error:
            messages.error(request, "This list cannot be filtered that way, so it shows all rows.")
            raise IncorrectLookupParameters from error
        return rows

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        if not self.query and not self.get_filters_params():
            self.full_result_count = self.result_count  # or the list offers to "Show all"

    def _check_address(self) -> None:
        for name, values in self.get_filters_params().items():
            # Only the database can judge a pattern, and one can keep it busy for hours.
            if name.endswith(("__regex", "__iregex")) or any("\0" in value for value in values):
                raise IncorrectLookupParameters


def check_other_lists(site: admin.AdminSite) -> None:
    """Give the same check to the lists of other apps, such as the users."""
    for model_admin in site._registry.values():
        if type(model_admin).get_changelist is admin.ModelAdmin.get_changelist:
            model_admin.get_changelist = _checked_list  # type: ignore[method-assign]


def _checked_list(request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
    return CheckedList


def _check_query(rows: QuerySet[Any]) -> None:
    try:
        _, parameters = rows.query.clone().sql_with_params()
    except EmptyResultSet:
        return
    too_large = any(isinstance(each, int) and each.bit_length() > 63 for each in parameters)
    if too_large or len(parameters) > _MAX_PARAMETERS:
        raise IncorrectLookupParameters
