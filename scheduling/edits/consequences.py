"""What an edit does besides moving tasks. Every form and command shows these before it saves."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from scheduling.edits.effects import Outcome
from scheduling.planner import waivers
from scheduling.planner.takeover import RuleBook
from scheduling.texts import first_few, task_named
from workflows.records import HAS_CODE

MAX_NAMED = 10


class Consequence(NamedTuple):
    """A confirmation holds while `kind` and `about` stay the same; the text's figures may move."""

    kind: str  # such as "budget"; scripts see it
    about: str  # the project, group or trial
    text: str  # whole sentences
    needs_yes: bool = False  # a command refuses the edit without --yes


def freed_tasks(before: Outcome, after: Outcome) -> Iterator[Consequence]:
    snapshot = before.board.snapshot
    has_started = RuleBook.of(snapshot).has_started
    freed = [
        task.key
        for task in before.given.values()
        if has_started(task) and before.requirements(task.id) - after.requirements(task.id)
    ]
    if freed:
        text = (
            f"In {snapshot.project_key}, started tasks would be freed of a requirement: "
            f"{first_few(freed, MAX_NAMED)}."
        )
        yield Consequence("requirement", snapshot.project_key, text, needs_yes=True)


def lost_required_steps(before: Outcome, after: Outcome) -> Iterator[Consequence]:
    project = before.board.snapshot.project_key
    losing: dict[str, list[str]] = {}
    for task in (task for task in after.board.tasks.values() if task.required):
        for key in after.steps_owed(task.id):
            had = any(step.key == key for step in before.followed(task.id).steps)
            if had and all(step.key != key for step in after.followed(task.id).steps):
                losing.setdefault(key, []).append(task_named(task.key))
    for step, keys in losing.items():
        text = (
            f'Warning: a rule requires the step "{step}", and the new workflow has no such step. '
            f"In {project}, {first_few(keys, MAX_NAMED)} will skip that step. A person must "
            "approve the work."
        )
        yield Consequence("required-step", f"{project}: {step}", text)


def unwaived_merges(before: Outcome, after: Outcome) -> Iterator[Consequence]:
    snapshot = after.board.snapshot
    followed = {selection.workflow_id for selection in snapshot.selections.values() if selection}
    earlier, default = before.board.snapshot, snapshot.config.default_workflow_id
    for workflow in waivers.wanting_a_waiver(
        snapshot.workflows, {default, *followed}, snapshot.rules
    ):
        is_edited = workflow != earlier.workflows.get(workflow.id)
        is_new_default = workflow.id == default != earlier.config.default_workflow_id
        if is_edited or is_new_default or list(snapshot.rules) != list(earlier.rules):
            text = waivers.advice(snapshot.project_key, workflow)
            yield Consequence("waiver", f"{snapshot.project_key}: {workflow.key}", text)


def waived_tasks(before: Outcome, after: Outcome) -> Iterator[Consequence]:
    project = before.board.snapshot.project_key
    waived = [
        task.key
        for task in before.given.values()
        if task.code_state in HAS_CODE and before.owes(task.id) and not after.owes(task.id)
    ]
    if waived:
        text = (
            f"In {project}, the code of these tasks would no longer need approval: "
            f"{first_few(waived, MAX_NAMED)}."
        )
        yield Consequence("unapproved", project, text)


# Each compares a project's plan without the edit and with it, whatever the kind of edit.
OF_PLANS: list[Callable[[Outcome, Outcome], Iterator[Consequence]]] = [
    freed_tasks,
    lost_required_steps,
    unwaived_merges,
    waived_tasks,
]
