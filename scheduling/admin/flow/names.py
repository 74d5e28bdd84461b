"""History names things by key. The page shows their names, while they still exist."""

from collections.abc import Collection

from scheduling.flow.figures import By, GroupKey
from scheduling.flow.journey import Position
from workflows.definition import WorkflowSpec
from workflows.titles import workflow_choices


class Names:
    def __init__(self, workflows: Collection[WorkflowSpec], by: By) -> None:
        self.by = by
        self._workflows = workflow_choices(workflows)
        self._columns = {
            (workflow.key, column.key): (position, column.name)
            for workflow in workflows
            for position, column in enumerate(workflow.columns)
        }

    def workflow(self, key: str) -> str:
        return self._workflows.get(key, f"{key} (deleted)")

    def group(self, key: GroupKey) -> str:
        workflow = self.workflow(key.workflow)
        if self.by is By.RULE:
            return f"{key.rule or 'No rule'} → {workflow}"
        if self.by is By.WORKFLOW:
            return workflow
        if key.revision is None:
            return f"{workflow}, revision not recorded"
        return f"{workflow}, revision {key.revision}"

    def column(self, place: Position, within: GroupKey) -> str:
        """A task that was switched has also spent time in another workflow than its group's."""
        name = self._column(place)[1]
        if place.workflow == within.workflow:
            return name
        return f"{name} (in {self.workflow(place.workflow)})"

    def column_order(self, place: Position, within: GroupKey) -> tuple[bool, str, int]:
        return place.workflow == within.workflow, place.workflow, self._column(place)[0]

    def _column(self, place: Position) -> tuple[int, str]:
        removed = (len(self._columns), f"{place.column} (removed)")
        return self._columns.get((place.workflow, place.column), removed)
