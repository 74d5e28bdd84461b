"""The pages that redraw themselves do no more work as finished tasks pile up."""

import pytest
from django.db import connection
from django.utils import timezone

from scheduling.admin.board.page import MAX_COUNTED
from scheduling.admin.common.pages import url
from scheduling.agents.tokens import issue_token
from scheduling.models import Token
from scheduling.monitoring.unattended import unattended_projects
from tests.benchmarks import seeding
from tests.factories import add, keys, make_project, tick
from workflows.selection import SelectionCache

pytestmark = pytest.mark.sqlite  # which can count its own steps


def steps_for(read):
    counted = []
    connection.connection.set_progress_handler(lambda: counted.append(1), 1)
    try:
        read()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(counted)


@pytest.mark.parametrize("page", ["overview", "board"])
def test_a_redraw_reads_no_more_beside_more_finished_tasks(operator, page):
    boards = seeding.projects(2)
    paths = {
        "overview": url("index", refresh=1),
        "board": url("workflows_project_board", boards[0].pk, refresh=1),
    }

    def redraw():
        assert operator.get(paths[page]).status_code == 200

    seeding.fill(boards, 20)
    seeding.fill(boards, 4 * MAX_COUNTED, finished=True)
    before = steps_for(redraw)
    seeding.fill(boards, 4 * MAX_COUNTED, finished=True)
    assert steps_for(redraw) <= before * 1.05


def test_the_search_for_unattended_work_passes_over_a_project_that_has_an_agent(project):
    served = make_project("served", "starter-agent")
    issue_token("runner", [served])
    Token.objects.update(last_seen_at=timezone.now())
    steps = []
    for prefix in "AB":
        add(served, *keys(200, prefix))
        tick(served)
        steps.append(steps_for(lambda: unattended_projects(SelectionCache())))
    assert steps[1] <= steps[0] * 1.05
