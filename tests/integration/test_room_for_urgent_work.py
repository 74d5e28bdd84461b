"""`max_in_review` and `urgent_slots`, through ticks, moves by hand, previews and undo."""

import pytest
from django.core.management import call_command

from scheduling.edits import preview
from scheduling.edits.configs import Configure
from scheduling.tasks import flags, moves
from scheduling.tick.window import HEAD
from tests.factories import add, columns, configure, drain, keys, tick, undo, waiting
from workflows.exceptions import Conflict
from workflows.models import ProjectConfig


@pytest.fixture
def crowded(project):
    """Review is at its limit, in another workflow than the one that new tasks follow."""
    configure(project, max_in_review=1)
    add(project, "R", workflow="starter-kanban", column="check")
    return project


def test_no_new_task_starts_until_review_has_room(crowded):
    add(crowded, "A")
    assert (tick(crowded), waiting(crowded, "A")) == ([], {"review-full": ["R"]})
    with pytest.raises(Conflict, match=r"while 1 or more are in review \(R\)"):
        moves.move(crowded, ["A"], "doing", actor="test")
    flags.clear(crowded, ["R"], actor="test")
    drain()
    assert columns(crowded) == {"R": "done", "A": "doing"}


def test_a_task_that_has_started_goes_on_from_far_back_in_its_queue(crowded):
    add(crowded, *keys(HEAD + 2))
    add(crowded, "OLD", priority="low", column="doing")
    add(crowded, "A", "B", column="doing")
    moves.move(crowded, ["OLD"], "todo", actor="test")
    drain()
    moves.move(crowded, ["A"], "done", actor="test")
    drain()
    assert columns(crowded)["OLD"] == "doing"


def test_an_urgent_slot_passes_both_limits_once(crowded):
    add(crowded, "A", "B", column="doing")
    add(crowded, "DOWN", "ALSO", priority="urgent")
    add(crowded, "PLAIN", priority="high")
    assert tick(crowded) == []
    shown = preview(Configure("shop", {"urgent_slots": 1}))
    assert [effect.key for effect in shown.effects] == ["DOWN"]
    change = configure(crowded, urgent_slots=1)
    moves.move(crowded, ["DOWN"], "doing", actor="test")
    assert (tick(crowded), list(waiting(crowded, "ALSO"))) == ([], ["project-full"])
    undo(change)
    assert ProjectConfig.objects.get().urgent_slots == 0


def test_the_flags_set_and_remove_both(project):
    def stored():
        return ProjectConfig.objects.values_list("max_in_review", "urgent_slots").get()

    call_command("project", "shop", "--max-in-review", "6", "--urgent-slots", "1")
    assert stored() == (6, 1)
    call_command("project", "shop", "--max-in-review", "none", "--urgent-slots", "none")
    assert stored() == (None, 0)
