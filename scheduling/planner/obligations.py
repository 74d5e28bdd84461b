"""What a task owes before its code is merged or a tick finishes it, and which steps are due.

The tick, a claim, the merge check and a task's page all ask here.
"""

from dataclasses import dataclass
from functools import cached_property

from scheduling.planner.state import TaskState
from workflows.columns import ColumnSpec, Kind
from workflows.definition import Action, StepSpec, WorkflowSpec, first_of
from workflows.records import Selection, steps_chosen
from workflows.rules import Requirement, read_requirements


@dataclass(frozen=True)
class Obligations:
    task: TaskState
    workflow: WorkflowSpec  # the one that it stands in
    column: ColumnSpec
    followed: WorkflowSpec
    selection: Selection | None

    @cached_property
    def requirements(self) -> list[Requirement]:
        return read_requirements(self.task.required)

    @cached_property
    def steps(self) -> list[StepSpec]:
        """Those of its column that are switched on for it."""
        return self._steps_in(self.column)

    @cached_property
    def merges(self) -> list[StepSpec]:
        return [step for step in self.steps if step.merges]

    @property
    def needs(self) -> str:
        """All that a claim of it here needs, one per line."""
        steps = self.merges if self.task.merge_left else self.steps
        needs = set(self.task.needs.splitlines())
        needs.update(need for step in steps for need in step.needs.splitlines())
        needs.update(need for requirement in self.requirements for need in requirement.needs)
        return "\n".join(sorted(needs))

    @cached_property
    def why_approval(self) -> str:
        """Why it needs a person's approval, whether or not it has one. "" if it needs none."""
        for requirement in self.requirements:  # first, as nothing else tells whoever approves
            if missed := self._step_missed(requirement):
                return f'the requirement "{requirement.name}" {missed}'
        for workflow in (self.followed, self.workflow):
            if workflow.final_review:
                return f'"{workflow.name}" has a review by a person'
        if self.merges and self.column.asks_a_person:
            return "its merge stands in a review by a person"
        for requirement in self.requirements:
            if requirement.approval:
                return f'the requirement "{requirement.name}" asks for one'
        chosen_by_a_person = self.selection and not self.selection.rule
        switched = chosen_by_a_person and self.followed.id != self.task.owed_in
        if self.task.owed_review and not switched:
            return f'no report of an agent takes away the review of "{self.task.owed_review}"'
        return ""

    @property
    def owed(self) -> str:
        """The same, while it has no approval."""
        return "" if self.task.approved else self.why_approval

    @property
    def merge_is_held(self) -> bool:
        """Whether its column has a merge that must be done before it leaves, and is not yet."""
        if not self.merges or self.task.cleared:
            return False
        if self.column.parking and not self.task.planning:
            return False  # there it is planning, which a person has skipped
        return self.task.merge_left or bool(self.owed)

    @property
    def steps_due(self) -> list[StepSpec]:
        """What a claim gets. A merge that needs approval comes last, and in a claim of its own."""
        if not self.merges or not (self.why_approval or self.task.merge_left):
            return self.steps
        others = [step for step in self.steps if not step.merges]
        if others and not self.task.merge_left:
            return others
        return [] if self.owed else self.merges

    @property
    def needs_no_agent(self) -> bool:
        """Whether the runner does all that is due by itself, at no cost."""
        return bool(self.steps_due) and all(s.action != Action.PROMPT for s in self.steps_due)

    @property
    def waits_to_merge(self) -> bool:
        """Whether an approval is all that its column's merge waits for."""
        return self.merge_is_held and not self.steps_due

    @property
    def work_is_done(self) -> bool:
        """Whether a person who approves it here approves its work, not a proposal or a plan."""
        task, workflow, column = self.task, self.workflow, self.column
        if task.approval_asked or task.merge_left:
            return True
        if task.planning or task.bound_for_id or not (task.started or column.active):
            return False
        if workflow.final_review:
            return column == workflow.final_review or workflow.is_past_review(column)
        if column.kind is Kind.WORKING and not task.cleared:
            return False
        return first_of(Kind.WORKING, workflow.after(column)) is None

    def _step_missed(self, requirement: Requirement) -> str:
        for key in requirement.steps:
            if key in self.task.steps_done.splitlines():
                continue
            if all(step.key != key for step in self.workflow.steps):
                return f'asks for the step "{key}", which "{self.workflow.name}" lacks'
            ahead = [step.key for step in self._steps_ahead]
            if key not in ahead:
                return f'asks for the step "{key}", which the task has passed without'
            if any(step.merges for step in self._steps_ahead[: ahead.index(key)]):
                return f'asks for the step "{key}", which comes only after the merge'
        return ""

    @cached_property
    def _steps_ahead(self) -> list[StepSpec]:
        """Those that it has yet to do, in order."""
        task, workflow = self.task, self.workflow
        bound_for = [column for column in workflow.columns if column.id == task.bound_for_id]
        first, *later = workflow.way_from(bound_for[0] if bound_for else self.column)
        if bound_for or not (task.cleared or task.merge_left):
            steps = self._steps_in(first)
        else:
            steps = [] if task.cleared else self.merges
        return [*steps, *(step for column in later for step in self._steps_in(column))]

    def _steps_in(self, column: ColumnSpec) -> list[StepSpec]:
        required = [key for requirement in self.requirements for key in requirement.steps]
        chosen = steps_chosen(self.selection, self.workflow.id)
        return self.workflow.steps_in(column, chosen, required)
