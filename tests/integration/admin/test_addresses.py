"""Whatever an address holds, the answer is a page, a redirect or a 404."""

import pytest
from django.contrib import admin

from scheduling.admin.common.pages import url
from tests.factories import add, tick
from tests.integration.admin.browsing import words

HUGE = "9" * 23
RELATIONS = [f"={HUGE}", f"__in=1,-{HUGE}", "__isnull=x"]
TIMES = ["__gte=0001-01-01T00:00%2B10:00", f"__year={HUGE}", "__year=0"]
OTHERS = [f"={HUGE}", f"__in={HUGE}", "=%00", "__regex=(", "__range=1"]
PAGES = ["change", "delete", "history", "board", "flow", "export", "import", "dry-run", "undo"]


def odd_addresses(model):
    yield from (f"?{name}={HUGE}" for name in ("p", "o", "q"))
    yield from ("?q=%00", "?q=" + "a+" * 1200, "%00/change/")
    yield from (f"{HUGE}/{page}/" for page in PAGES)
    one_of_each = {field.get_internal_type(): field for field in model._meta.get_fields()}
    for kind, field in one_of_each.items():
        lookups = OTHERS
        if field.is_relation:
            lookups = RELATIONS
            yield from (f"add/?{field.name}={value}" for value in (HUGE, "%00"))
        elif kind == "DateTimeField":
            lookups = TIMES
        yield from (f"?{field.name}{lookup}" for lookup in lookups)


@pytest.mark.parametrize("model", list(admin.site._registry))
def test_no_address_under_a_list_is_a_server_error(admin_client, project, model):
    add(project, "A")
    tick(project)
    path = url(f"{model._meta.app_label}_{model._meta.model_name}_changelist")
    for address in odd_addresses(model):
        assert admin_client.get(path + address).status_code < 500, address


def test_a_filter_that_is_dropped_is_told_of(operator, project):
    page = operator.get(url("workflows_task_changelist", column=HUGE), follow=True)
    assert "cannot be filtered that way, so it shows all rows" in words(page)
