"""No task is stranded: the query for "Needs a person" against the planner's own reasons."""

from contextlib import suppress
from dataclasses import replace

import pytest
from django.db import IntegrityError, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduling.readers.attention import tasks_needing_a_person
from scheduling.readers.explain import Explanation
from tests import strategies
from tests.factories import (
    COMPLETE,
    QUEUE,
    REVIEW,
    WIP,
    add,
    make_project,
    make_workflow,
    save_workflow,
    select,
    tick,
)
from workflows.definition import StepSpec

pytestmark = pytest.mark.django_db

PULL_REQUEST = "https://github.com/shop/shop/pull/1"
BY_ITSELF = {"agent", "timer", "backoff", "event"}
ODDITIES = [
    {},
    {},
    {"paused": True},
    {"planning": True},
    {"planning": True, "planned": True},
    {"planned": True},
    {"awaiting_approval": True},
    {"question": "Which?"},
    {"cleared": True},
    {"cleared": True},
    {"needs_rollback": True},
    *({"pr_url": PULL_REQUEST, "pr_state": state} for state in ("open", "closed", "merged")),
]
TASKS = st.tuples(
    st.integers(0, 5),
    st.sampled_from([None, [], ["extra"]]),
    st.lists(st.sampled_from(ODDITIES), min_size=2, max_size=2),
)


def needs(project):
    return dict(tasks_needing_a_person().filter(project=project).values_list("key", "need"))


@settings(max_examples=40)
@given(
    strategies.workflows("one"),
    st.integers(0, 5),
    st.booleans(),
    st.booleans(),
    st.lists(TASKS, min_size=12, max_size=12),
)
def test_every_task_can_be_claimed_or_moves_or_waits_on_a_task_or_needs_a_person(
    spec, extra, default_on, dead_end, tasks
):
    keys = [column.key for column in spec.columns[:-1]]
    step = StepSpec("extra", keys[extra % len(keys)], "Do.", optional=True, default_on=default_on)
    spec = replace(spec, steps=(*spec.steps, step))
    if dead_end:
        steps = tuple(step for step in spec.steps if step.column in keys)
        spec = replace(spec, columns=spec.columns[:-1], steps=steps)
    with transaction.atomic():
        save_workflow(spec, actor="test")
        project = make_project(workflow="one", max_concurrent=20)
        for n, (column, step_ids, (one, other)) in enumerate(tasks):
            add(project, f"T{n}", column=keys[column % len(keys)])
            if step_ids is not None:
                select(project, [f"T{n}"], "one", step_ids=step_ids, actor="test")
            with suppress(IntegrityError), transaction.atomic():  # a state that cannot be stored
                project.tasks.filter(key=f"T{n}").update(**one | other)
        tick(project)
        listed = needs(project)
        for task in Explanation(project.pk).describe(list(project.tasks.filter(finished=False))):
            reasons = {wait["reason"] for wait in task["waiting"]}
            if task["key"] in listed:
                assert listed[task["key"]] in reasons
                continue
            assert not reasons & {"paused", "approval", "question"}
            assert reasons & BY_ITSELF or any(wait["on"] for wait in task["waiting"]), task
            assert "manual" not in reasons or "planning" in reasons
        transaction.set_rollback(True)


def test_a_review_without_steps_and_a_closed_pull_request_need_a_person():
    make_workflow("checked", todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE)
    project = make_project(workflow="checked", max_concurrent=1)
    add(project, "unreviewed", "closed", column="review")
    add(project, "working", "queued")
    project.tasks.filter(key="closed").update(cleared=True, pr_url=PULL_REQUEST, pr_state="closed")
    tick(project)
    assert needs(project) == {"unreviewed": "approval", "closed": "pull-request"}
