"""What is asked, and reading what it takes to answer. It takes no lock, and changes nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from django.utils import timezone

from scheduling import budgets
from scheduling.edits.base import Batch, Edit, Proposal
from scheduling.edits.configs import Configure
from scheduling.edits.selections import Switch
from scheduling.forecast import history
from scheduling.forecast.model.answer import Forecaster, with_model
from scheduling.forecast.model.learning import learn
from scheduling.forecast.model.work import ENOUGH
from scheduling.forecast.model.world import Budget, ProjectModel, World
from scheduling.planner.board import Board
from scheduling.planner.choosing import fold_labels
from scheduling.planner.playback import after_a_tick
from scheduling.planner.state import Snapshot
from scheduling.tick.snapshot import load_snapshot, open_column_ids
from workflows.definition import WorkflowSpec
from workflows.exceptions import Conflict, Invalid
from workflows.locks import consistent_reads
from workflows.lookup import find_tasks
from workflows.models import Project, Task
from workflows.records import Config
from workflows.selection import SelectionCache

MAX_TASKS = 5_000  # open ones, in the project and in those that it depends on
MAX_AGENTS = 1_000
MAX_REVIEWING = 10


@dataclass(frozen=True)
class ForecastQuestion:
    """About all open work, one task, or a label. The fields after those ask what if."""

    project: Project
    task: str | None = None
    label: str | None = None
    max_concurrent: int | None = None
    agents: int | None = None
    reviewing: float | None = None
    workflow: str | None = None
    edit: Edit | None = None

    def __post_init__(self) -> None:
        if self.task and self.label:
            raise Invalid("ask about a task or a label, not both")
        if self.agents is not None and not 1 <= self.agents <= MAX_AGENTS:
            raise Invalid(f"agents must be from 1 to {MAX_AGENTS:,}, not {self.agents}")
        if self.reviewing is not None and not 0.1 <= self.reviewing <= MAX_REVIEWING:
            raise Invalid(f"reviewing must be from 0.1 to {MAX_REVIEWING}, not {self.reviewing:g}")
        if self.task:
            find_tasks(self.project, [self.task])

    @property
    def asks_what_if(self) -> bool:
        return self != ForecastQuestion(self.project, self.task, self.label)


def prepare(question: ForecastQuestion) -> Forecaster:
    """Or raise Refused."""
    with consistent_reads():
        now, proposal = timezone.now(), Proposal()
        workflows = dict(proposal.workflows)
        snapshots = list(_snapshots(question.project.pk, workflows))
        ours, *others = (_model(snapshot, now) for snapshot in snapshots)
        # A project with too little history is not played, so what waits for it gets no date.
        models = [ours, *(model for model in others if len(model.examples) >= ENOUGH)]
        world = World(
            now, timezone.get_default_timezone(), models, _asked(question, snapshots[0], now)
        )
        what_if = None
        if question.asks_what_if:
            what_if = _what_if(question, world, snapshots, proposal)
    return Forecaster(world, what_if, whole=bool(question.task))


def _snapshots(project_id: int, workflows: Mapping[int, WorkflowSpec]) -> Iterator[Snapshot]:
    """The project's, and that of each project which it depends on."""
    unfinished = Task.objects.filter(column__in=open_column_ids(workflows))
    project_ids, size = [project_id], 0
    for pk in project_ids:
        size += unfinished.filter(project=pk)[: MAX_TASKS + 1].count()
        if size > MAX_TASKS:
            raise Conflict(f"a forecast takes at most {MAX_TASKS:,} open tasks, and there are more")
        # With all workflows, as an edit may bring in one that the project does not use yet.
        snapshot = replace(load_snapshot(pk, SelectionCache()), workflows=workflows)
        yield snapshot
        awaited = (each for each in snapshot.outsiders.values() if not each.column.terminal)
        project_ids += sorted({each.project_id or pk for each in awaited}.difference(project_ids))


def _model(snapshot: Snapshot, now: datetime) -> ProjectModel:
    pasts = list(history.read_pasts(snapshot.project_id, snapshot.workflows, now))
    snapshot = replace(snapshot, spent_budget="")  # each future keeps its own accounts
    model = learn(snapshot, pasts, history.read_offers(), now, timezone.get_default_timezone())
    return replace(model, budgets=_budgets(snapshot.config))


def _budgets(config: Config) -> list[Budget]:
    accounts = budgets.accounts_binding(config)
    return [Budget(each.spent, each.budget) for each in accounts if each.budget is not None]


def _asked(question: ForecastQuestion, snapshot: Snapshot, now: datetime) -> frozenset[int]:
    """A task counts together with its descendants."""
    tasks = snapshot.tasks
    if question.task:
        tasks = [task for task in tasks if task.key == question.task]
    elif question.label:
        wanted = fold_labels([question.label])
        tasks = [task for task in tasks if wanted <= fold_labels(task.labels.splitlines())]
    board = Board(snapshot, now)
    return frozenset(pk for top in tasks for pk in (top.id, *board.descendants(top.id)))


def _what_if(
    question: ForecastQuestion, world: World, snapshots: list[Snapshot], proposal: Proposal
) -> World:
    edit = Batch(list(_edits(question, world, snapshots[0])))
    edit.differences(proposal)
    models, by_project = [], {snapshot.project_id: snapshot for snapshot in snapshots}
    for model in world.projects:
        snapshot = by_project[model.snapshot.project_id]
        altered = after_a_tick(edit.alter(replace(snapshot, spent_budget="")), world.now)
        models.append(replace(model, snapshot=altered, budgets=_budgets(altered.config)))
    staffed = replace(models[0], agent_count=question.agents, reviewers=question.reviewing or 1)
    return with_model(replace(world, projects=models), staffed)


def _edits(question: ForecastQuestion, world: World, snapshot: Snapshot) -> Iterator[Edit]:
    project = question.project
    if question.edit:
        yield question.edit
    if question.max_concurrent is not None:
        yield Configure(project.key, {"max_concurrent": question.max_concurrent})
    if question.workflow:
        keys = [task.key for task in snapshot.tasks if task.id in world.asked and not task.started]
        yield Switch({project: keys}, question.workflow, keep_steps=True)
