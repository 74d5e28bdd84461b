"""What a task owes before its code is merged or a tick finishes it, and which steps are due.

The tick, a claim, the merge check and a task's page all ask here.
"""

from dataclasses import dataclass
from functools import cached_property

from scheduling.planner.state import TaskState
from workflows.columns import ColumnSpec, Kind
from workflows.definition import Action, StepSpec, WorkflowSpec, first_of
from workflows.records import HAS_CODE, MUST_MERGE, CodeState, Selection, steps_chosen
from workflows.rules import Requirement, approvers_in, read_requirements


def asked_by(requirement: Requirement) -> str:
    return f'the rule "{requirement.name}" asks for approval'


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
        return self._steps_in(self.column, self.workflow)

    @cached_property
    def merges(self) -> list[StepSpec]:
        return [step for step in self.steps if step.merges]

    @cached_property
    def held_steps(self) -> list[StepSpec]:
        """Those that wait for any approval: a merge, and under approvers, a pull request too."""
        if self.approvers or (self.task.merge_left and not self.merges):
            return [step for step in self.steps if step.delivers]
        return self.merges

    @property
    def needs(self) -> str:
        """All that a claim of it here needs, one per line."""
        steps = self.held_steps if self.task.merge_left else self.steps
        needs = set(self.task.needs.splitlines())
        needs.update(need for step in steps for need in step.needs.splitlines())
        needs.update(need for requirement in self.requirements for need in requirement.needs)
        return "\n".join(sorted(needs))

    @property
    def has_code(self) -> bool:
        return self.task.code_state in HAS_CODE

    @property
    def delivers(self) -> bool:
        """Whether a merge or a pull request is switched on, where it stands or is to go."""
        return any(
            step.delivers
            for workflow in (self.workflow, self.followed)
            for column in workflow.columns
            for step in self._steps_in(column, workflow)
        )

    @property
    def must_merge(self) -> bool:
        """Whether it has code that has to be merged before it can finish."""
        return self.task.code_state in MUST_MERGE or (self.has_code and self.delivers)

    @property
    def waiver(self) -> Requirement | None:
        return next((each for each in self.requirements if each.auto_merge), None)

    @cached_property
    def approvers(self) -> list[str]:
        """The groups of which a member must approve it."""
        return approvers_in(self.task.required)

    @property
    def missing_approvers(self) -> list[str]:
        given = self.task.approved_for.splitlines()
        return [group for group in self.approvers if group not in given]

    @cached_property
    def why_reviewed(self) -> str:
        """Why it needs a person's approval whatever waiver covers it, or ""."""
        for requirement in self.requirements:  # first, as nothing else tells whoever approves
            if missed := self._step_missed(requirement):
                also = "asks for approval. The rule also " if requirement.approval else ""
                return f'the rule "{requirement.name}" {also}{missed}'
        for requirement in self.requirements:
            if requirement.approval:
                return asked_by(requirement)
        for workflow in (self.followed, self.workflow):
            if workflow.final_review:
                return f'the workflow "{workflow.title}" always asks for approval, waiver or not'
        if self.merges and self.column.asks_a_person:
            return "its merge step is in a column that a person reviews"
        return ""

    @cached_property
    def why_approval(self) -> str:
        """Why it needs a person's approval, whether or not it has one. "" if it needs none."""
        if self.why_reviewed:
            return self.why_reviewed
        state = self.task.code_state
        if state == CodeState.EMPTY or not (self.has_code or self.merges):
            return ""
        if not any(step.merges for step in self._steps_ahead):
            return ""
        if state == CodeState.NONE:
            return "no commit has been reported for its merge"
        return "" if self.waiver else "no waiver covers its merge"

    @property
    def owed(self) -> str:
        """Why it needs an approval that it does not have."""
        for requirement in self.requirements:
            if requirement.approvers in self.missing_approvers:
                member = f"a member of {requirement.approvers}"
                return f'the rule "{requirement.name}" asks for {member}'
        return "" if self.task.approved else self.why_approval

    @property
    def merge_is_held(self) -> bool:
        """Whether its column has a merge that must be done before it leaves, and is not yet."""
        if not self.held_steps or self.task.cleared:
            return False
        if self.column.parking and not self.task.planning:
            return False  # there it is planning, which a person has skipped
        return self.task.merge_left or self.has_code or bool(self.owed)

    @property
    def steps_due(self) -> list[StepSpec]:
        """What a claim gets. A merge comes last, and in a claim of its own."""
        others = [step for step in self.steps if step not in self.held_steps]
        if not self.held_steps or (others and not self.task.merge_left):
            return others
        return [] if self.owed else self.held_steps

    @property
    def needs_no_agent(self) -> bool:
        """Whether the runner does all that is due by itself, at no cost."""
        return bool(self.steps_due) and all(s.action != Action.PROMPT for s in self.steps_due)

    @property
    def waits_to_merge(self) -> bool:
        """Whether an approval is all that its column's merge waits for."""
        return self.merge_is_held and not self.steps_due

    @property
    def waits_for_review(self) -> bool:
        """Whether it stands in its final review unapproved, with no agent's step left there."""
        if self.column != self.workflow.final_review or self.task.bound_for_id:
            return False
        return (self.task.cleared or not self.steps) and bool(self.owed)

    @property
    def clearing_approves(self) -> bool:
        """Whether to clear it here would be to approve its work."""
        if self.task.approval_asked or self.waits_to_merge:
            return True
        if self.task.approved and not self.owed:
            return False
        return "human-review" in self.column.trait_names and self.work_is_done

    @property
    def work_is_done(self) -> bool:
        """Whether a person who approves it here approves its work, not a proposal or a plan."""
        task, workflow, column = self.task, self.workflow, self.column
        if task.approval_asked or task.merge_left or self.waits_to_merge:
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
                return f'asks for the step "{key}", which "{self.workflow.title}" lacks'
            ahead = [step.key for step in self._steps_ahead]
            if key not in ahead:
                return f'asks for the step "{key}", which the task skipped'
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
            steps = self._steps_in(first, workflow)
        else:
            steps = [] if task.cleared else self.held_steps
        return [*steps, *(step for column in later for step in self._steps_in(column, workflow))]

    def _steps_in(self, column: ColumnSpec, workflow: WorkflowSpec) -> list[StepSpec]:
        required = [key for requirement in self.requirements for key in requirement.steps]
        return workflow.steps_in(column, steps_chosen(self.selection, workflow.id), required)
