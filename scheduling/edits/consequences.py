"""What an edit does besides moving tasks. Every form and command shows these before it saves."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from scheduling.edits.effects import Outcome
from scheduling.planner.takeover import RuleBook
from scheduling.texts import first_few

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
        if before.requirements(task.id) - after.requirements(task.id) and has_started(task)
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
    for task in after.board.tasks.values():
        for key in after.steps_owed(task.id):
            steps = [step for step in before.followed(task.id).steps if step.key == key]
            if steps and all(step.key != key for step in after.followed(task.id).steps):
                losing.setdefault(steps[0].name or key, []).append(task.key)
    for step, keys in losing.items():
        text = (
            f'In {project}, a requirement asks for the step "{step}", which these tasks would no '
            f"longer have: {first_few(keys, MAX_NAMED)}. A person must approve each instead."
        )
        yield Consequence("required-step", f"{project}: {step}", text)


# Each compares a project's plan without the edit and with it, whatever the kind of edit.
OF_PLANS: list[Callable[[Outcome, Outcome], Iterator[Consequence]]] = [
    freed_tasks,
    lost_required_steps,
]
