"""The workflows that a new installation begins with."""

from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from scheduling.edits import commit
from scheduling.edits.workflows.saving import SaveWorkflow
from workflows.columns import ColumnSpec
from workflows.definition import Action, StepSpec, WorkflowSpec
from workflows.models import InstalledStarter, Workflow
from workflows.traits import trait

_QUEUE = ColumnSpec("todo", "To do", [trait("intake"), trait("hold", release="capacity")])
_DOING = ColumnSpec("doing", "Doing", [trait("wip")])
_DONE = ColumnSpec("done", "Done", [trait("complete")])
_WORK = StepSpec(
    "work",
    "doing",
    name="Do the work",
    prompt="Do the task described above. When you are done, say in a few lines what you did.",
)

SIMPLE = WorkflowSpec(
    "starter-simple",
    "Simple",
    description="New tasks start as soon as there is room, and finish when their work does.",
    columns=(_QUEUE, _DOING, _DONE),
    steps=(_WORK,),
)

AGENT = WorkflowSpec(
    "starter-agent",
    "Plan, build, review",
    description="An agent plans, builds and reviews each task. A person has the last word.",
    columns=(
        _QUEUE,
        ColumnSpec("building", "Building", [trait("wip")]),
        ColumnSpec(
            "review", "Review", [trait("human-review"), trait("merge"), trait("stall-detection")]
        ),
        _DONE,
    ),
    steps=(
        StepSpec(
            "plan",
            "todo",
            name="Plan",
            prompt="Read the task above and the code that it touches, but change nothing. Write a "
            "short plan: the files to change, the order of the work, and how to tell that it "
            "works. If the task can be read in two ways, say which you chose.",
        ),
        StepSpec(
            "build",
            "building",
            name="Build",
            prompt="Carry out the task, following the plan and any notes above. Keep to the "
            "project's conventions, add tests for what you change, and run them. End "
            "with a summary of what changed and what you could not check.",
        ),
        StepSpec(
            "docs",
            "building",
            name="Update the docs",
            prompt="Rewrite any documentation that your change has made untrue.",
            optional=True,
            default_on=False,
        ),
        StepSpec(
            "review",
            "review",
            name="Review",
            prompt="Review the changes made for this task, and change nothing. Check that they do "
            "what the task asks and that the tests would notice if they did not. If anything "
            "must be fixed, send the task back with a list, worst first. Otherwise say that it "
            "is ready.",
        ),
        StepSpec(
            "security",
            "review",
            name="Security review",
            prompt="Follow each untrusted input through the change. Report any that reaches a "
            "query, a shell, a path or a page unchecked, and any secret that could reach a log.",
            optional=True,
            default_on=False,
        ),
    ),
)

MERGE = WorkflowSpec(
    "starter-merge",
    "Plan, build, review, merge",
    description="An agent plans, builds and reviews each task. Once a person approves, it is "
    "merged, so that Done means merged.",
    columns=(
        _QUEUE,
        ColumnSpec("building", "Building", [trait("wip")]),
        ColumnSpec("review", "Review", [trait("human-review"), trait("stall-detection")]),
        # Being no working column, it takes no slot, and a failure here repeats only the merge.
        ColumnSpec(
            "merging", "Merging", [trait("merge"), trait("wip", limit=1), trait("stall-detection")]
        ),
        _DONE,
    ),
    steps=(
        *AGENT.steps,
        StepSpec(
            "merge",
            "merging",
            name="Merge",
            prompt="Bring the main branch into this task's branch and run the project's tests. If "
            "they pass, merge the branch into the main branch. If there is a conflict or a test "
            "fails, merge nothing, and send the task back with the details.",
            action=Action.MERGE.value,
        ),
    ),
)

PULL_REQUEST = WorkflowSpec(
    "starter-pr",
    "Plan, build, review, pull request",
    description="An agent plans, builds and reviews each task. It then gets a pull request, and is "
    "done when that is merged.",
    columns=(
        _QUEUE,
        ColumnSpec("building", "Building", [trait("wip")]),
        # The trait makes it a review column, where a task holds its files but no slot.
        ColumnSpec("review", "Review", [trait("merge"), trait("stall-detection")]),
        ColumnSpec("proposing", "Pull request", [trait("merge"), trait("stall-detection")]),
        _DONE,
    ),
    steps=(
        *AGENT.steps,
        StepSpec(
            "pr",
            "proposing",
            name="Open a pull request",
            prompt="Push this task's branch, and open a pull request into the main branch, unless "
            "it has an open one. Report its address as `pr_url`. Do not merge it.",
            action=Action.PULL_REQUEST.value,
        ),
    ),
)

KANBAN = WorkflowSpec(
    "starter-kanban",
    "Kanban",
    description="A person lets each task out of the inbox, and another checks the result.",
    columns=(
        ColumnSpec("inbox", "Inbox", [trait("intake")]),
        ColumnSpec("ready", "Ready", [trait("hold", release="capacity")]),
        ColumnSpec("doing", "Doing", [trait("wip", limit=3)]),
        ColumnSpec("check", "Check", [trait("human-review"), trait("wip", limit=3)]),
        _DONE,
    ),
    steps=(_WORK,),
)

RELEASE = WorkflowSpec(
    "starter-release",
    "Staged release",
    description='Built work waits for an event such as "CI passed", then soaks for ten minutes.',
    columns=(
        _QUEUE,
        _DOING,
        ColumnSpec("checks", "Awaiting checks", [trait("hold", release="external-event")]),
        ColumnSpec("soak", "Soaking", [trait("hold", release="timer", durationMs=600_000)]),
        ColumnSpec("shipped", "Shipped", [trait("complete")]),
    ),
    steps=(_WORK,),
)

DEFAULT = SIMPLE
ALL = (SIMPLE, AGENT, KANBAN, RELEASE, MERGE, PULL_REQUEST)


def schema_is_current(using: str) -> bool:
    """Whether `migrate` went all the way, so that today's models fit the tables."""
    if using != DEFAULT_DB_ALIAS:
        return False
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def install(using: str, **_: Any) -> None:
    """After `migrate`, add the starters that the site has never had, or all if it has no workflow.

    So a deleted starter stays deleted.
    """
    if not schema_is_current(using):
        return
    with transaction.atomic():
        present = set(Workflow.objects.values_list("key", flat=True))
        for spec in ALL:
            _row, is_new = InstalledStarter.objects.get_or_create(key=spec.key)
            if not present or (is_new and spec.key not in present):
                [change] = commit(SaveWorkflow(spec), actor="migrate")
                change.undo = None  # nobody made it, so nobody is to take it back by mistake
                change.save()
