"""The pages that redraw themselves do no more work as finished tasks pile up."""

import pytest
from django.db import connection

from scheduling.admin.board.page import MAX_COUNTED
from scheduling.admin.common.pages import url
from tests.benchmarks import seeding

pytestmark = pytest.mark.sqlite  # which can count its own steps


def steps_for(operator, path):
    counted = []
    connection.connection.set_progress_handler(lambda: counted.append(1), 1)
    try:
        assert operator.get(path).status_code == 200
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
    seeding.fill(boards, 20)
    seeding.fill(boards, 4 * MAX_COUNTED, finished=True)
    before = steps_for(operator, paths[page])
    seeding.fill(boards, 4 * MAX_COUNTED, finished=True)
    assert steps_for(operator, paths[page]) <= before * 1.05
