"""The demo's projects and rules, their past, and the work that is still to do."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import count
from random import Random

from django.db import transaction
from django.utils import timezone

from scheduling import budgets
from scheduling.agents.tokens import issue_token
from scheduling.demo import catalogue
from scheduling.demo.clock import simulated_clock
from scheduling.demo.marks import AGENTS, CAREFUL, PERSON, simulated_projects
from scheduling.demo.simulation import Simulation
from scheduling.edits import commit
from scheduling.edits.configs import Configure
from scheduling.edits.rules import SetRules
from scheduling.edits.workflows import starters
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.models import Scope, Token
from scheduling.tasks import flags
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from workflows.models import Project, Workflow
from workflows.rules import RuleSpec

SHOWCASE = "storefront"  # the project with rules and a month of history
NEAR_ITS_BUDGET = "accounts"
HISTORY_DAYS = 28

_WORKFLOWS = (starters.SIMPLE, starters.AGENT, starters.KANBAN, starters.RELEASE)
_RULES = (
    RuleSpec("schema", files=["**/migrations/**"], steps=["security"], approval=True),
    RuleSpec("database", starters.AGENT.key, labels=["database"]),
    RuleSpec("delicate", files=["**/migrations/**"], needs=[CAREFUL]),
    RuleSpec("features", starters.AGENT.key, labels=["feature"], steps=["docs"]),
    RuleSpec("try-planning", starters.AGENT.key, share=20),
)
_OPEN_TASKS = 14
_FINISHED_TASKS = 54
_BUDGETED_TASKS = 12
_LAST_NIGHT = timedelta(hours=12)  # longer than the last tasks can take


@transaction.atomic
def prepare(visitor: str = PERSON) -> list[str]:
    """Make the demo's projects on the first call. Returns fresh tokens for its agents.

    `visitor` is the name of the user who will log in.
    """
    projects = list(simulated_projects())
    is_new = not projects
    if is_new:
        with simulated_clock(timezone.now() - timedelta(days=HISTORY_DAYS + 1)):
            projects = list(_make_projects())
    Token.objects.filter(name__in=AGENTS).delete()
    issued = [issue_token(name, projects, [Scope.WORK], actor=PERSON) for name in AGENTS]
    if is_new:
        for number, project in enumerate(projects):
            token, _ = issued[number % len(issued)]
            _fill(project, token, visitor)
    return [secret for _, secret in issued]


def _make_projects() -> Iterator[Project]:
    for spec in _WORKFLOWS:
        if not Workflow.objects.filter(key=spec.key).exists():
            commit(SaveWorkflow(spec), actor=PERSON)
    for number, key in enumerate(catalogue.PARTS):
        if Project.objects.filter(key=key).exists():
            continue  # it has real work in it
        settings = {
            "name": key.replace("-", " ").capitalize().replace("api", "API"),
            "default_workflow": _WORKFLOWS[number % len(_WORKFLOWS)].key,
            "max_concurrent": 2 + (number + 1) % 3,
            "paused": key == "translations",
        }
        commit(Configure(key, settings, create=True), actor=PERSON)
        if key == SHOWCASE:
            commit(SetRules(key, _RULES), actor=PERSON)
        yield Project.objects.select_related("config").get(key=key)


def _fill(project: Project, token: Token, visitor: str) -> None:
    dice, numbers = Random(project.key), count(1)

    def with_keys(tasks: Sequence[TaskEdit]) -> list[TaskEdit]:
        return [task._replace(key=f"{project.key[:3].upper()}-{next(numbers)}") for task in tasks]

    tasks = catalogue.every_task(project.key, dice)
    backlog, older = tasks[:_OPEN_TASKS], tasks[_OPEN_TASKS:]
    workflow = project.config.default_workflow.key
    last_night = timezone.now() - _LAST_NIGHT
    past = Simulation(project, token, person_leaves=last_night, visitor=visitor)
    if project.key == SHOWCASE:
        for days_ago, some in _by_day(older[:_FINISHED_TASKS], dice):
            past.add_tasks(last_night - timedelta(days=days_ago), with_keys(some))
        past.add_tasks(last_night, with_keys(_for_a_person(dice)))
    elif project.key == NEAR_ITS_BUDGET:
        month_began = timezone.localtime().replace(day=1, hour=0, minute=0)
        first = max(month_began, last_night - timedelta(days=HISTORY_DAYS))
        apart = (max(first, last_night) - first) / _BUDGETED_TASKS
        for n, task in enumerate(with_keys(older[:_BUDGETED_TASKS])):
            past.add_tasks(first + n * apart, [task])
    elif workflow == starters.AGENT.key:
        past.add_tasks(last_night, with_keys(older[:1]))
    past.run()
    if project.key == NEAR_ITS_BUDGET:
        [account] = budgets.project_accounts(budgets.this_month(), [project.key])
        commit(
            Configure(project.key, {"budget": round(account.spent / 0.85, 1) or 1}), actor=PERSON
        )
    backlog = _entangled(with_keys(backlog), dice)
    save_tasks(project, backlog, actor=PERSON)
    if project.key == SHOWCASE:
        [epic] = with_keys([TaskEdit(title="Get ready for the winter sale", epic=True)])
        _add_epic(project, epic, [str(task.key) for task in backlog[1:6]])
    if workflow == starters.KANBAN.key:
        flags.clear(project, [str(task.key) for task in backlog[:-1]], actor=PERSON)


def _add_epic(project: Project, epic: TaskEdit, open_keys: list[str]) -> None:
    """Its children are these tasks, and the last few that were finished."""
    done = project.tasks.filter(finished=True, cancelled_at=None).order_by("-entered_at")
    keys = [*done.values_list("key", flat=True)[:3], *open_keys]
    children = [TaskEdit(key=key, parent=epic.key) for key in keys]
    save_tasks(project, [epic, *children], actor=PERSON)


def _by_day(tasks: Sequence[TaskEdit], dice: Random) -> Iterator[tuple[int, list[TaskEdit]]]:
    """Some of the tasks for most days of the history, with how many days ago that was."""
    days = dice.choices(range(1, HISTORY_DAYS + 1), k=len(tasks))
    for days_ago in sorted(set(days), reverse=True):
        yield days_ago, [task for task, day in zip(tasks, days, strict=True) if day == days_ago]


def _for_a_person(dice: Random) -> list[TaskEdit]:
    """One ends awaiting approval, one with a question, and one paused by its failures."""
    chores = (catalogue.MIGRATION, catalogue.UNCLEAR, catalogue.DOOMED)
    return [catalogue.task(chore, "order history", dice) for chore in chores]


def _entangled(tasks: list[TaskEdit], dice: Random) -> list[TaskEdit]:
    """Have some of the later tasks depend on an earlier one."""
    for position in range(4, len(tasks)):
        if dice.random() < 0.3:
            earlier = dice.choice(tasks[:position])
            tasks[position] = tasks[position]._replace(depends_on=[str(earlier.key)])
    return tasks
