"""From a project's snapshot and its tasks' pasts to its model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo

from scheduling.forecast.model.past import PastClaim, PastTask
from scheduling.forecast.model.project import only_a_person_can_free
from scheduling.forecast.model.staffing import AgentKind
from scheduling.forecast.model.visits import Reviewing
from scheduling.forecast.model.work import Examples
from scheduling.forecast.model.world import ProjectModel
from scheduling.planner import waiting
from scheduling.planner.board import Board
from scheduling.planner.gates import Reason
from scheduling.planner.playback import after_a_tick
from scheduling.planner.routing import Offer
from scheduling.planner.state import Snapshot

Offers = Mapping[str, frozenset[Offer]]  # by the name of an agent's token

_PLAIN = frozenset([Offer()])
_AT_A_DESK = {Reason.APPROVAL, Reason.QUESTION, Reason.MANUAL}


def learn(
    snapshot: Snapshot, pasts: Sequence[PastTask], offers: Offers, now: datetime, zone: tzinfo
) -> ProjectModel:
    """`pasts` are of the project's tasks, and of finished ones from the rest of the site."""
    ours = [past for past in pasts if past.project_id == snapshot.project_id]
    at = now.timestamp()
    since = dict.fromkeys((task.id for task in snapshot.tasks), at)
    since.update((past.id, past.since) for past in ours if past.id in since)
    board = Board(after_a_tick(snapshot, now), now)
    claims: dict[frozenset[Offer], list[PastClaim]] = defaultdict(list)
    for past in ours:
        for claim in past.claims_until(at):
            claims[offers.get(claim.agent, _PLAIN)].append(claim)
    kinds = sorted(claims, key=lambda kind: -len(claims[kind]))
    unclaimed, undecided = _waiting_now(board)
    agents = []
    for kind in kinds:
        waits = [(since[pk], at) for pk, needs in unclaimed if any(o.covers(needs) for o in kind)]
        agents.append(AgentKind.learn(kind, claims[kind], waits, zone))
    decided = [decision for past in ours for decision in past.decisions]
    return ProjectModel(
        snapshot=board.snapshot,
        examples=Examples(snapshot.project_id, [past for past in pasts if past.complete]),
        agents=agents,
        reviewing=Reviewing.learn(decided, [(since[pk], at) for pk in undecided], zone),
        since=since,
    )


def _waiting_now(board: Board) -> tuple[list[tuple[int, str]], list[int]]:
    """The started tasks that wait for an agent, with their needs, and those that await a person."""
    unclaimed, undecided = [], []
    for task in board.tasks.values():
        here = board.places[task.column_id]
        if not here.column.active or only_a_person_can_free(task, board.obligations(task, here)):
            continue
        waits = waiting.reasons(board, task)
        unclaimed += [(task.id, wait.detail) for wait in waits if wait.reason is Reason.AGENT]
        if any(wait.reason in _AT_A_DESK for wait in waits):
            undecided.append(task.id)
    return unclaimed, undecided
