"""Which workflow a task follows, and what that means for it. See docs/python-api.md.

The caller owns the cache: make one for a pass of work, hand it to everything in that pass, and
drop it. Nothing here outlives it, so the next pass observes every edit, however it was made.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Protocol

from workflows.columns import ColumnSpec, ParkedColumns
from workflows.definition import StepSpec, WorkflowSpec, locate
from workflows.memo import Memo
from workflows.records import Config, Selection, steps_chosen
from workflows.repository import WorkflowRepository
from workflows.rules import required_steps

__all__ = [
    "Resolution",
    "SelectionCache",
    "Source",
    "resolve_parked_columns",
    "resolve_steps",
    "resolve_workflow",
]


class TaskRef(Protocol):
    """A Task, or anything else that has its id and its project's."""

    @property
    def id(self) -> int: ...
    @property
    def project_id(self) -> int: ...


class Source(StrEnum):
    SELECTION = "selection"
    RULE = "rule"
    PROJECT_DEFAULT = "project-default"


@dataclass(frozen=True)
class Resolution:
    workflow: WorkflowSpec
    source: Source
    step_ids: list[str] | None = None
    rule: str | None = None


class SelectionCache:
    """Reads each selection, workflow and config at most once. Safe to share between threads."""

    def __init__(self, repository: WorkflowRepository | None = None) -> None:
        self.repository = repository or WorkflowRepository()
        self._selections = Memo[int, Selection | None]()
        self._configs = Memo[int, Config]()
        self._prompts = Memo[tuple[int, int], Mapping[str, str]]()
        self._workflows = Memo[int | None, Mapping[int, WorkflowSpec]]()  # by project, or all
        self._specs: dict[int, WorkflowSpec] = {}  # each as it was first read

    @property
    def hits(self) -> int:
        """How often a selection was asked for and did not have to be read."""
        return self._selections.hits

    def prime(self, tasks: Iterable[TaskRef]) -> None:
        """Read these tasks' selections in one query."""
        self.selections({task.id for task in tasks})

    def selection(self, task_id: int) -> Selection | None:
        return self._selections.get(task_id, lambda: self.repository.selections([task_id])[task_id])

    def selections(self, task_ids: Collection[int]) -> dict[int, Selection | None]:
        return self._selections.get_many(task_ids, self.repository.selections)

    def open_selections(
        self, project_id: int, task_ids: Collection[int]
    ) -> dict[int, Selection | None]:
        """Like `selections`, but cheaper when `task_ids` are a project's unfinished tasks."""
        known = self._selections.known()
        return self._selections.get_many(
            task_ids, lambda ids: self.repository.open_selections(project_id, ids, skip=known)
        )

    def config(self, project_id: int) -> Config:
        return self._configs.get(project_id, lambda: self.repository.config(project_id))

    def prompts(self, project_id: int, workflow_id: int) -> Mapping[str, str]:
        key = (project_id, workflow_id)
        return self._prompts.get(key, lambda: self.repository.prompts(*key))

    def workflows(self) -> Mapping[int, WorkflowSpec]:
        """All of the site's. For work in one project, the methods below cost less."""
        return self._workflows.get(None, lambda: self._keep(self.repository.workflows()))

    def workflows_of(self, project_id: int) -> Mapping[int, WorkflowSpec]:
        """The project's default workflow, its rules', and those that its tasks stand in."""
        return self._workflows.get(
            project_id, lambda: self._keep(self.repository.workflows_of(project_id))
        )

    def workflows_by_id(self, ids: Collection[int]) -> dict[int, WorkflowSpec]:
        unread = [pk for pk in ids if pk not in self._specs]
        if unread:
            self._keep(self.repository.workflows_by_id(unread))
        return {pk: self._specs[pk] for pk in ids}

    def workflow(self, project_id: int, workflow_id: int) -> WorkflowSpec:
        """Any workflow, looked for first among the project's."""
        self._begin_with(project_id)
        return self._specs.get(workflow_id) or self.workflows()[workflow_id]

    def locate(self, project_id: int, column_id: int) -> tuple[WorkflowSpec, ColumnSpec]:
        """Any column and its workflow, looked for first among the project's."""
        self._begin_with(project_id)
        try:
            return locate(self._specs.copy(), column_id)
        except KeyError:
            return locate(self.workflows(), column_id)

    def _begin_with(self, project_id: int) -> None:
        """Most passes stay in one project. One that does not reads all workflows next."""
        if not self._specs:
            self.workflows_of(project_id)

    def _keep(self, read: Mapping[int, WorkflowSpec]) -> dict[int, WorkflowSpec]:
        return {pk: self._specs.setdefault(pk, workflow) for pk, workflow in read.items()}


def resolve_workflow(task: TaskRef, cache: SelectionCache | None = None) -> Resolution:
    """The workflow that the task should follow, and why. With no cache, it is read live."""
    cache = cache or SelectionCache()
    selection = cache.selection(task.id)
    if selection:
        workflow = cache.workflow(task.project_id, selection.workflow_id)
        if selection.rule:
            return Resolution(workflow, Source.RULE, selection.step_ids, selection.rule)
        return Resolution(workflow, Source.SELECTION, selection.step_ids)
    default = cache.config(task.project_id).default_workflow_id
    return Resolution(cache.workflow(task.project_id, default), Source.PROJECT_DEFAULT)


def resolve_parked_columns(task: TaskRef, cache: SelectionCache | None = None) -> ParkedColumns:
    """The columns that play each role in the task's workflow."""
    return resolve_workflow(task, cache).workflow.parked


def resolve_steps(
    task: TaskRef, cache: SelectionCache | None = None, *, column_id: int | None = None
) -> list[StepSpec]:
    """The task's steps that are switched on, with its project's prompt overrides applied.

    With `column_id`, only that column's. It may belong to a workflow that the task has yet to
    leave; the selection says nothing of that one's optional steps, so their defaults apply.
    """
    cache = cache or SelectionCache()
    required = required_steps(getattr(task, "required", ""))
    if column_id is None:
        resolution = resolve_workflow(task, cache)
        workflow = resolution.workflow
        steps = [step for step in workflow.steps if step.is_on(resolution.step_ids, required)]
    else:
        workflow, column = cache.locate(task.project_id, column_id)
        chosen = steps_chosen(cache.selection(task.id), workflow.id)
        steps = workflow.steps_in(column, chosen, required)
    if not steps:
        return []
    prompts = cache.prompts(task.project_id, workflow.id)
    return [replace(step, prompt=prompts[step.key]) for step in steps if step.key in prompts]
