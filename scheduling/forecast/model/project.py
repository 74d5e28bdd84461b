"""One project in one future. The planner moves its tasks; this plays the agents and the people."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random

from scheduling.forecast.model.crews import Agents, Reviewers
from scheduling.forecast.model.past import AttemptEnd, OutsideWait, PastAttempt, PastTask, step_keys
from scheduling.forecast.model.timeline import Future, Timeline
from scheduling.forecast.model.work import Sample, Script
from scheduling.forecast.model.world import ProjectModel, World
from scheduling.planner import gates, transitions, waiting
from scheduling.planner.gates import Reason
from scheduling.planner.moves import Move
from scheduling.planner.obligations import Obligations
from scheduling.planner.playback import Playback
from scheduling.planner.state import TaskState
from scheduling.planner.takeover import RuleBook
from scheduling.planner.transitions import Fields
from workflows.columns import Kind
from workflows.definition import Action, StepSpec
from workflows.exceptions import Conflict

_FOR_EVER = datetime.max.replace(tzinfo=UTC)  # no lease runs out: past ones that did are failures
_STATE = frozenset(TaskState._fields)
_DECISIONS = (Reason.PAUSED, Reason.QUESTION, Reason.APPROVAL, Reason.MANUAL, Reason.PLANNING)
_OUTSIDE = {Reason.EVENT: OutsideWait.EVENT, Reason.PULL_REQUEST: OutsideWait.PULL_REQUEST}
_DEFERRED_FOR = timedelta(minutes=1)


def only_a_person_can_free(task: TaskState, obligations: Obligations) -> bool:
    """Nothing tells when they will, so such a task gets no date."""
    if task.paused:
        return True
    if task.epic:
        return task.awaiting_approval
    if task.started or (task.cleared and not task.awaiting_approval):
        return False
    plans = task.planning and bool(obligations.steps)
    inbox = obligations.column.needs_clearing and not (plans and obligations.column.hold is None)
    return task.awaiting_approval or inbox or (task.planning and not plans)


class ProjectRun:
    def __init__(
        self,
        world: World,
        model: ProjectModel,
        timeline: Timeline,
        future: Future,
        seed: str,
        on_finish: Callable[[int], None],
    ) -> None:
        self._world, self._model, self._timeline, self._future = world, model, timeline, future
        self._on_finish = on_finish
        self._playback = Playback(model.snapshot, world.now)
        self.board = self._playback.board
        self._rules = RuleBook.of(model.snapshot)
        self.moves: list[Move] = []
        self.agents = Agents(world, model, timeline, seed, self._claim)
        self._reviewers = Reviewers(model, timeline, seed, self._decide)
        self._sample = Sample(model.examples, seed)
        dice = Random(f"{seed} tasks")
        self._draws = {pk: dice.random() for pk in sorted(model.since)}
        self._scripts: dict[int, Script] = {}
        self._spent = [budget.spent for budget in model.budgets]
        self._costs: dict[int, float] = {}  # by task, since its cost last paused it
        self._absent: set[int] = set()  # left out, or in a wait whose end is scheduled

    def begin(self) -> None:
        board, since = self.board, self._model.since
        self._check_budgets()
        for task in sorted(board.tasks.values(), key=lambda task: since[task.id]):
            obligations = self._obligations(task)
            if task.leased_until:
                kinds = self.agents.kinds_for(obligations.needs)
                self._claim(task.id, kinds[0] if kinds else None, since[task.id])
            elif only_a_person_can_free(task, obligations):
                self._absent.add(task.id)
            else:
                self._hand_over(task, since[task.id])

    def finish_outsider(self, task_id: int) -> None:
        if task_id in self.board.snapshot.outsiders:
            moves = self._playback.finish_outsider(task_id, self._timeline.now)
            self._follow(self.board.dependents[task_id], moves)

    def _obligations(self, task: TaskState) -> Obligations:
        return self.board.obligations(task, self.board.places[task.column_id])

    def _script(self, task: TaskState) -> Script:
        if task.id not in self._scripts:
            workflow = self.board.workflow_of(task).key
            self._scripts[task.id] = Script(self._sample, workflow, self._draws[task.id])
        return self._scripts[task.id]

    def _change(self, task: TaskState, fields: Fields) -> None:
        task = task._replace(**{name: fields[name] for name in fields.keys() & _STATE})
        self._follow([task.id], self._playback.change(task, self._timeline.now))

    def _follow(self, task_ids: Iterable[int], moves: list[Move]) -> None:
        """See who is to act next on these tasks, and on those that moved or were freed."""
        board, changed = self.board, dict.fromkeys(task_ids)
        self.moves += moves
        for move in moves:
            changed[move.task.id] = None
            if move.target.terminal:
                changed.update(dict.fromkeys(board.dependents.get(move.task.id, ())))
                self._on_finish(move.task.id)
        for task_id in changed:
            task = board.tasks.get(task_id)
            if task and not task.leased_until and task_id not in self._absent:
                self._hand_over(task, self._timeline.at)

    def _hand_over(self, task: TaskState, since: float) -> None:
        """To an agent, a person or the clock. A task that waits for room is the planner's."""
        board = self.board
        here = board.places[task.column_id]
        for wait in waiting.before_an_agent(board, task, here):
            if wait.reason is not Reason.AGENT:
                break
            if here.column.kind is Kind.WORKING and self._script(task).by_people:
                self._wait(task, OutsideWait.PERSON_AT_WORK, since)
            else:
                self.agents.add(task.id, board.rank[task.id], wait.detail)
            return
        self.agents.remove(task.id)
        waits = list(filter(None, [gate(board, task, here) for gate in gates.on_leaving(task)]))
        for wait in waits:
            if wait.until:
                self._timeline.schedule(self._timeline.when(wait.until), self._recall, task.id)
        reasons = waiting.for_a_person(board, task, waits)
        outside = [_OUTSIDE[wait.reason] for wait in waits if wait.reason in _OUTSIDE]
        if outside and not (task.paused or task.question or task.planning):
            if outside[0] is OutsideWait.EVENT or task.cleared:
                self._wait(task, outside[0], since)
        elif any(reason in _DECISIONS for reason in reasons):
            self._reviewers.add(task.id)

    def _recall(self, task_id: int) -> None:
        task = self.board.tasks.get(task_id)
        if task and not task.leased_until:
            self._change(task, {})

    # Agents

    def _claim(self, task_id: int, kind: int | None, since: float | None = None) -> None:
        """`since`: the claim was made then, before the future began."""
        board, at = self.board, self._timeline.at
        task = board.tasks[task_id]
        obligations = self._obligations(task)
        if since is None and board.snapshot.spent_budget and not obligations.needs_no_agent:
            return
        steps, script = obligations.steps_due, self._script(task)
        keys = step_keys(steps, obligations.column)
        if since is not None:
            script.has_lasted(at - since, partial(_first_attempt, keys))
        attempt = script.attempt(keys, by_the_runner=obligations.needs_no_agent)
        end = at + attempt.seconds
        if since is not None and since + attempt.seconds > at:
            end = since + attempt.seconds
        board.tasks[task_id] = task._replace(leased_until=_FOR_EVER)
        if kind is not None:
            self.agents.busy[kind] += 1
        self._timeline.schedule(end, self._report, task_id, kind, steps, attempt)

    def _report(
        self, task_id: int, kind: int | None, steps: list[StepSpec], attempt: PastAttempt
    ) -> None:
        if kind is not None:
            self.agents.busy[kind] -= 1
        task = self.board.tasks[task_id]._replace(leased_until=None)
        fields = self._ending(task, steps, attempt.end)
        if attempt.cost:
            fields |= self._charge(task_id, attempt.cost)
        self._change(task, fields)

    def _ending(self, task: TaskState, steps: list[StepSpec], end: AttemptEnd) -> Fields:
        now = self._timeline.now
        if end is AttemptEnd.FAILED:
            return transitions.agents.fail(task, now)
        if end is AttemptEnd.DEFERRED:
            return transitions.agents.defer(now + _DEFERRED_FOR)
        fields = transitions.agents.succeed()
        if end is AttemptEnd.ASKED:
            return fields | transitions.agents.ask("?")
        if end is AttemptEnd.SENT_BACK and (sent_back := self._send_back(task)):
            return fields | sent_back
        if any(step.action == Action.PULL_REQUEST for step in steps):
            fields |= transitions.approval.link_pull_request("?")
        if any(step.merges for step in steps):
            task = task._replace(**transitions.code.pass_check())
        elif not task.code_state and self.board.places[task.column_id].column.active:
            fields |= self._build(task)
        return fields | transitions.agents.finish_steps(self._obligations(task), steps)

    def _build(self, task: TaskState) -> Fields:
        """Its code changes the files that it names, or else those that its example changed."""
        obligations = self._obligations(task)
        fields = transitions.code.report(obligations, has_commit=True, differs=True, is_new=True)
        if self._rules.requirements:
            fields["changed_files"] = task.files or self._script(task).example.changed_files
            fields["required"] = self._rules.required_of(task._replace(**fields))
        return fields

    def _send_back(self, task: TaskState) -> Fields:
        """Nothing, in a workflow that has nowhere to send it."""
        try:
            return transitions.people.send_back(self._obligations(task), self._timeline.now)
        except Conflict:
            return {}

    def _charge(self, task_id: int, cost: float) -> Fields:
        if task_id in self._world.asked:
            self._future.cost += cost
        if self._spent:
            self._spent = [spent + cost for spent in self._spent]
            self._check_budgets()
        most = self.board.config.max_task_cost
        if most is not None:
            self._costs[task_id] = self._costs.get(task_id, 0) + cost
            if self._costs[task_id] > most:
                return transitions.agents.pause_for_cost(self._costs.pop(task_id))
        return {}

    def _check_budgets(self) -> None:
        board, timeline = self.board, self._timeline
        budgets = zip(self._spent, self._model.budgets, strict=True)
        if board.snapshot.spent_budget or all(spent < each.limit for spent, each in budgets):
            return
        board.snapshot = replace(board.snapshot, spent_budget="project")
        if self._future.budget_spent is None and self._model is self._world.projects[0]:
            self._future.budget_spent = timeline.at - timeline.began
        today = timeline.now.astimezone(self._world.zone)
        later = today.replace(day=28) + timedelta(days=4)
        first = later.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
        timeline.schedule(timeline.when(first), self._begin_month)

    def _begin_month(self) -> None:
        self._spent = [0] * len(self._spent)
        self.board.snapshot = replace(self.board.snapshot, spent_budget="")
        self._check_budgets()
        self._follow(list(self.board.tasks), [])

    # People, and the world outside

    def _decide(self, task_id: int) -> None:
        task = self.board.tasks.get(task_id)
        if task is None:
            return
        obligations = self._obligations(task)
        if task.paused:
            fields = transitions.people.resume()
        elif task.question:
            fields = transitions.people.answer()
        elif task.started and not self._script(task).verdict() and (back := self._send_back(task)):
            fields = back
        elif task.awaiting_approval:
            fields = transitions.people.approve(obligations, obligations.approvers)
        else:
            fields = transitions.people.clear(obligations, obligations.approvers)
        self._change(task, fields)

    def _wait(self, task: TaskState, kind: OutsideWait, since: float) -> None:
        at, script = self._timeline.at, self._script(task)
        if since < at:
            script.has_lasted(at - since, lambda past: past.waits.get(kind, [0])[0])
        seconds = script.wait(kind)
        self._absent.add(task.id)
        if seconds is not None:
            end = since + seconds if since + seconds > at else at + seconds
            self._timeline.schedule(end, self._end_wait, task.id, kind)

    def _end_wait(self, task_id: int, kind: OutsideWait) -> None:
        self._absent.remove(task_id)
        task = self.board.tasks.get(task_id)
        if task and kind is OutsideWait.PULL_REQUEST:
            fields = transitions.approval.approve(self._obligations(task))
            self._change(task, fields | transitions.code.merge(task) | {"pr_state": "merged"})
        elif task:
            self._change(task, transitions.columns.clear())


def _first_attempt(keys: list[str], past: PastTask) -> float:
    return sum(past.attempts[key][0].seconds for key in keys if key in past.attempts)
