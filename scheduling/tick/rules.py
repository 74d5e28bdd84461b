"""Writes selections, and what the rules have seen, in bulk. The caller holds the project's lock."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from scheduling import history
from scheduling.history import Entry
from scheduling.models import Event
from scheduling.planner.takeover import Reselection
from scheduling.tick.apply import update_tasks
from workflows.definition import WorkflowSpec
from workflows.lookup import batches
from workflows.models import Change, Task, TaskWorkflowSelection
from workflows.records import Selection

DEFAULT = "the project's default"


def write_reselections(
    project_id: int,
    changes: Sequence[Reselection],
    workflows: Mapping[int, WorkflowSpec],
    *,
    actor: str,
    change: Change | None = None,
    finished: Collection[int] = (),
) -> None:
    """Store the new selections, and put the old and the new one in each task's history."""
    write_reselections_by_project(
        {project_id: changes}, workflows, actor=actor, change=change, finished=finished
    )


def write_reselections_by_project(
    by_project: Mapping[int, Sequence[Reselection]],
    workflows: Mapping[int, WorkflowSpec],
    *,
    actor: str,
    change: Change | None = None,
    finished: Collection[int] = (),
) -> None:
    changes = [each for its_own in by_project.values() for each in its_own]
    if not changes:
        return
    _store([(pk, c.task_id, c.new) for pk, ours in by_project.items() for c in ours], finished)
    update_tasks([each.task_id for each in changes])
    names = SelectionNames(workflows)
    entries = []
    for task_id, old, new in changes:
        values = {"workflow": (names.of(old), names.of(new))}
        entries.append(Entry(task_id, Event.Kind.SELECTED, names.of(new), values=values))
    history.record(entries, actor=actor, change=change)


def store_selections(
    project_id: int, selections: Mapping[int, Selection | None], finished: Collection[int]
) -> None:
    _store([(project_id, task_id, new) for task_id, new in selections.items()], finished)


def _store(selections: list[tuple[int, int, Selection | None]], finished: Collection[int]) -> None:
    """Each with its project's id and its task's."""
    for some in batches([task_id for _, task_id, new in selections if new is None]):
        TaskWorkflowSelection.objects.filter(task__in=some).delete_unannounced()
    rows = [
        TaskWorkflowSelection(
            task_id=task_id, project_id=project_id, finished=task_id in finished, **new._asdict()
        )
        for project_id, task_id, new in selections
        if new
    ]
    TaskWorkflowSelection.objects.bulk_create(
        rows,
        batch_size=5_000,
        update_conflicts=True,
        unique_fields=["task"],
        update_fields=["workflow", "step_ids", "rule", "site_rule", "finished"],
    )


def note_facts(digests: Mapping[int, str]) -> None:
    tasks = [Task(pk=task_id, rule_inputs_hash=digest) for task_id, digest in digests.items()]
    Task.objects.bulk_update(tasks, ["rule_inputs_hash"], batch_size=500)


def note_values(field: str, by_task: Mapping[int, str]) -> None:
    """Write what a tick has worked out, which changes no version. Many tasks have the same."""
    alike = defaultdict(list)
    for task_id, value in by_task.items():
        alike[value].append(task_id)
    for value, task_ids in alike.items():
        for some in batches(task_ids):
            Task.objects.filter(id__in=some).update(**{field: value})


class SelectionNames:
    """Selections in words, for histories and previews."""

    def __init__(self, workflows: Mapping[int, WorkflowSpec]) -> None:
        self._workflows = workflows

    def of(self, selection: Selection | None) -> str:
        if selection is None:
            return DEFAULT
        name = self.workflow(selection.workflow_id)
        if isinstance(selection.step_ids, list):
            name += f" (optional steps: {', '.join(map(str, selection.step_ids)) or 'none'})"
        if selection.site_rule:
            return f'{name}, by the site\'s rule "{selection.rule}"'
        if selection.rule:
            return f'{name}, by the rule "{selection.rule}"'
        return name

    def workflow(self, workflow_id: int) -> str:
        workflow = self._workflows.get(workflow_id)
        return workflow.title if workflow else "a deleted workflow"
