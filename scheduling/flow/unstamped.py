"""Makes the best of events from before their workflow and their column's kind were recorded."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from scheduling.flow.journey import ACTIVE, Moment
from scheduling.models import Event
from workflows.definition import WorkflowSpec
from workflows.models import Task

_ENDS_A_CLAIM = (Event.Kind.OUTPUT, Event.Kind.FAILED, Event.Kind.NOTE, Event.Kind.MOVED)


class UnstampedEvents:
    """Reads such an event by the workflow that its task stands in today."""

    def __init__(self, workflows: Mapping[int, WorkflowSpec], task_ids: Sequence[int]) -> None:
        self._workflows = workflows.values()
        self._task_ids = task_ids

    def complete(self, moment: Moment) -> Moment:
        if moment.workflow:
            return moment
        workflow = self._workflow_keys[moment.task_id]
        kind = self._kind(workflow, moment.target or moment.column)
        return moment._replace(
            workflow=workflow,
            column_kind=kind,
            at_work=_at_work(moment),
            imported=moment.kind == Event.Kind.CREATED and kind in ACTIVE,
        )

    def _kind(self, workflow: str, column: str) -> str:
        """The column's kind there, or else the kind that all columns of that key agree on."""
        kinds = self._kinds[column]
        if workflow in kinds:
            return kinds[workflow]
        if len(set(kinds.values())) == 1:
            return next(iter(kinds.values()))
        return ""

    @cached_property
    def _workflow_keys(self) -> dict[int, str]:
        tasks = Task.objects.filter(id__in=self._task_ids)
        return dict(tasks.values_list("id", "column__workflow__key"))

    @cached_property
    def _kinds(self) -> dict[str, dict[str, str]]:
        """By a column's key, and then by its workflow's."""
        kinds: dict[str, dict[str, str]] = defaultdict(dict)
        for workflow in self._workflows:
            for column in workflow.columns:
                kinds[column.key][workflow.key] = column.kind.value
        return kinds


def _at_work(moment: Moment) -> bool | None:
    if moment.kind == Event.Kind.CLAIMED:
        return True
    if moment.kind in _ENDS_A_CLAIM:
        return False
    return None
