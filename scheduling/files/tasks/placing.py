"""Finding the other end of a tracker's link, in this project or another, now or when it arrives."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from django.db.models import QuerySet

from scheduling.files.tasks.reading import Backlog
from scheduling.readers.relations import dependency_names
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from scheduling.teams import ProjectAccess
from workflows.exceptions import Invalid, NotFound
from workflows.locks import locked_project
from workflows.lookup import batches
from workflows.models import Project, ProjectConfig, Task


def within_reach(project: Project, access: ProjectAccess) -> ProjectAccess:
    """The projects that the importer may see, and those of the same team."""
    if access.ids is None:
        return access
    team = ProjectConfig.objects.filter(project=project).exclude(team=None).values("team")
    same_team = ProjectConfig.objects.filter(team__in=team).values_list("project", flat=True)
    return ProjectAccess(frozenset({project.pk, *access.ids, *same_team}))


def find_elsewhere(
    project: Project, tracker: str, issues: Collection[str], reach: ProjectAccess
) -> dict[str, str]:
    """The PROJECT/KEY of each of these issues that exactly one other project has."""
    found = defaultdict(list)
    # Every repository has an issue 1, so GitHub's are found only as owner/name#1.
    ids = {issue.rpartition("#")[2] for issue in issues if ("#" in issue) == (tracker == "github")}
    others = reach.narrow(Project.objects.exclude(pk=project.pk))
    for some in batches(sorted(ids)):
        tasks = _imported(tracker).filter(project__in=others, tracker_id__in=some)
        for task in tasks.select_related("project__config").defer("description"):
            name = _full_name(task.tracker_id, tracker, _repository_of(task))
            found[name].append(f"{task.project.key}/{task.key}")
    return {issue: names[0] for issue in issues if len(names := found[issue.casefold()]) == 1}


def place_links(project: Project, backlog: Backlog, reach: ProjectAccess, *, actor: str) -> None:
    """Settle what the project's tasks wait for in their tracker, now that `backlog` is saved.

    The caller holds the project's lock.
    """
    tracker = backlog.source.tracker
    waiting = _imported(tracker).filter(project=project)
    tasks = list(waiting.exclude(unplaced_links="", absent_children="").defer("description"))
    issues = {name for task in tasks for name in _absent(task)}
    here: dict[str, str] = {}
    for some in batches(sorted(issues)):
        here.update(waiting.filter(tracker_id__in=some).values_list("tracker_id", "key"))
    closed = {issue for issue in issues if backlog.is_open.get(issue) is False}
    _settle(project, tasks, here, closed, tracker, reach, actor)


def place_links_elsewhere(
    project: Project, backlog: Backlog, reach: ProjectAccess, *, actor: str
) -> None:
    """The same for other projects, each in a transaction of its own. An import repeats it."""
    tracker = backlog.source.tracker
    others = reach.narrow(Project.objects.exclude(pk=project.pk))
    waiting = (
        _imported(tracker).filter(project__in=others).exclude(unplaced_links="", absent_children="")
    )
    project_ids = set(waiting.values_list("project", flat=True))
    if not project_ids:
        return
    closed = set(_closed(project, backlog))
    for project_id in sorted(project_ids):
        # A link that would close a loop stays unplaced, and that project's next import names it.
        with suppress(Invalid, NotFound), locked_project(project_id) as other:
            tasks = list(waiting.filter(project=other).defer("description"))
            ended = {name for task in tasks for name in _absent(task) if name.casefold() in closed}
            _settle(other, tasks, {}, ended, tracker, reach, actor)


def _settle(
    project: Project,
    tasks: list[Task],
    here: Mapping[str, str],
    closed: set[str],
    tracker: str,
    reach: ProjectAccess,
    actor: str,
) -> None:
    """`here` has the keys of the issues that are now tasks of the project."""
    unplaced = {name for task in tasks for name in task.unplaced_links.splitlines()}
    keys = find_elsewhere(project, tracker, unplaced - here.keys(), reach) | dict(here)
    depends_on, edits = dependency_names([task.pk for task in tasks], reach), []
    for task in tasks:
        links = task.unplaced_links.splitlines()
        placed = [keys[issue] for issue in links if issue in keys]
        blockers = [issue for issue in task.absent_blockers.splitlines() if issue not in closed]
        children = [
            i for i in task.absent_children.splitlines() if i not in closed and i not in here
        ]
        holds = {"absent_blockers": "\n".join(blockers), "absent_children": "\n".join(children)}
        if not placed and all(getattr(task, name) == text for name, text in holds.items()):
            continue
        said = task.tracker_lists or {}
        said["depends_on"] = list(dict.fromkeys([*said.get("depends_on", []), *placed]))
        said["unplaced_links"] = [i for i in said.get("unplaced_links", []) if i not in keys]
        edit = TaskEdit(
            key=task.key,
            depends_on=[*depends_on[task.pk], *placed],
            unplaced_links=[issue for issue in links if issue not in keys],
            remembered={**holds, "tracker_lists": said},
        )
        edits.append(edit)
    if edits:
        save_tasks(project, edits, actor=actor, recording=True, access=reach)


def _absent(task: Task) -> list[str]:
    return [*task.unplaced_links.splitlines(), *task.absent_children.splitlines()]


def _closed(project: Project, backlog: Backlog) -> Iterator[str]:
    """The export's closed issues, as another project's tasks name them."""
    usual = ProjectConfig.objects.get(project=project).repository
    for edit in backlog.edits:
        if not backlog.is_open[str(edit.key)]:
            url = (edit.remembered or {}).get("tracker_url", "")
            repository = Task(tracker_url=url).issue_repository or usual
            yield _full_name(str(edit.key), backlog.source.tracker, repository)


def _imported(tracker: str) -> QuerySet[Task]:
    """The exclusion lets the database use the partial index."""
    return Task.objects.exclude(tracker="").filter(tracker=tracker)


def _repository_of(task: Task) -> str:
    config = getattr(task.project, "config", None)
    return task.issue_repository or (config.repository if config else "")


def _full_name(issue: str, tracker: str, repository: str) -> str:
    return (f"{repository}#{issue}" if tracker == "github" else issue).casefold()
