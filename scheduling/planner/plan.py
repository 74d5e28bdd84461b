from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from scheduling.planner import asking, queues, routing, transitions
from scheduling.planner.agenda import Agenda
from scheduling.planner.board import Board
from scheduling.planner.moves import Move
from scheduling.planner.state import QueueTail, Snapshot, TaskState
from scheduling.planner.takeover import Reselection, RuleBook, follow_rules
from workflows.traits import Release


@dataclass(frozen=True)
class Plan:
    moves: list[Move]  # in the order made; one task may make several
    expired: list[int]  # the tasks whose lease has run out
    changed: dict[int, TaskState]  # each changed task, as it ends up
    board: Board  # as it stands after the moves
    queued_behind: dict[int, int]  # for each task in a full column or slot, how many wait for it
    complete: bool  # False if it stopped at the edge of a window; a full plan makes the rest
    queue_tail: QueueTail  # what a later window may assume
    reselected: list[Reselection]  # by the rules
    facts: dict[int, str]  # by task, the digest of what the rules have now seen
    required: dict[int, str]  # by task, the requirements that have changed
    claim_needs: dict[int, str]  # the same, of what its next claim needs

    @property
    def next_due(self) -> datetime | None:
        """The next moment at which time alone changes something."""
        return min((due for due in self._deadlines() if due > self.board.now), default=None)

    def _deadlines(self) -> Iterator[datetime]:
        tasks = self.board.tasks
        yield from (task.retry_at for task in tasks.values() if task.retry_at)
        yield from (task.leased_until for task in tasks.values() if task.leased_until)
        for place in self.board.places.values():
            if place.column.release is Release.TIMER and (hold := place.column.hold):
                yield from (hold.due(at) for pk in place.tasks if (at := tasks[pk].entered_at))


def make_plan(snapshot: Snapshot, now: datetime) -> Plan:
    """Follow the rules, expire leases and settle planning. Then move until nothing moves."""
    snapshot, reselected, required = follow_rules(snapshot)
    board = Board(snapshot, now)
    expired = [task for task in snapshot.tasks if task.leased_until and task.leased_until <= now]
    changed = {
        t.id: t._replace(**transitions.agents.fail(t, now), leased_until=None) for t in expired
    }
    board.tasks.update(changed)
    changed.update({task.id: task for task in settle_planning(board)})
    board.tasks.update(changed)
    changed.update({task.id: task for task in asking.withdraw(board, board.tasks.values())})
    board.tasks.update(changed)
    agenda = Agenda(board)
    agenda.run()
    changed.update({move.task.id: move.task for move in agenda.moves})
    if not agenda.halted:
        for task in [task for task in board.tasks.values() if task.needs_rollback]:
            changed[task.id] = board.tasks[task.id] = task._replace(
                **transitions.columns.skip_rollback()
            )
    for task in list(asking.ask(board)):
        changed[task.id] = board.tasks[task.id] = task
    queued_behind = {
        occupant: len(queue)
        for room, queue in agenda.queues.items()
        if queue
        for occupant in room.tasks
    }
    return Plan(
        moves=agenda.moves,
        expired=[task.id for task in expired],
        changed=changed,
        board=board,
        queued_behind=queued_behind,
        complete=not agenda.halted,
        queue_tail=_queue_tail(agenda),
        reselected=reselected,
        facts=RuleBook.of(snapshot).facts_to_note(board.tasks.values(), snapshot.selections),
        required=required,
        claim_needs=routing.needs_to_note(board),
    )


def _queue_tail(agenda: Agenda) -> QueueTail:
    board = agenda.board
    for task in filter(None, map(board.tasks.get, agenda.in_wrong_workflow)):
        here = board.places[task.column_id]
        in_wrong_workflow = board.workflow_of(task) is not here.workflow
        if in_wrong_workflow and queues.is_queue(here.column) and not task.leased_until:
            return QueueTail.REHOMING
    if agenda.halted:
        return QueueTail.UNKNOWN
    as_before = not agenda.moves and not board.snapshot.whole
    if board.reserved or (as_before and board.snapshot.queue_tail is QueueTail.RESERVING):
        return QueueTail.RESERVING
    return QueueTail.STUCK


def settle_planning(board: Board) -> Iterator[TaskState]:
    """The tasks whose planning begins or ends where they stand, as they are afterwards."""
    for place in list(board.places.values()):
        if place.workflow.fault:
            continue
        may_plan = place.column.parking and place.workflow.has_steps(place.column)
        for task in map(board.tasks.__getitem__, place.tasks):
            if task.planning or (may_plan and not task.planned):
                fields = transitions.planning.settle(task, board.plans(task, place))
                # One that is about to be re-homed begins no plan for the workflow that it leaves.
                leaving = board.workflow_of(task) is not place.workflow
                if fields and not (leaving and fields["planning"]):
                    yield task._replace(**fields)
