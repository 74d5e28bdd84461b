"""Creating, updating and deleting tasks, one or thousands at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F, QuerySet

from scheduling import history
from scheduling.bulk import insert_rows, rewrite_rows, row_like
from scheduling.history import Entry
from scheduling.models import Event, Wake
from scheduling.tasks import approvals
from scheduling.tasks.admission import check_arrivals
from scheduling.tasks.dependencies import compare_dependencies, write_dependencies
from scheduling.tasks.drafts import Draft, SaveContext, fill_draft
from scheduling.tasks.edits import TaskEdit, check_new_key
from scheduling.tasks.imports import fill_from_row
from scheduling.tasks.loops import refuse_loops
from scheduling.tasks.other_projects import tell_dependents
from scheduling.tasks.parents import compare_parents, write_new_parents
from scheduling.tasks.results import Saved
from scheduling.tasks.rules import apply_rules
from scheduling.tasks.selections import change_selections, write_first_selections
from scheduling.tasks.versions import check_versions
from scheduling.teams import NO_PROJECT, ProjectAccess
from scheduling.tick.apply import end_leases, mark_selections_finished
from scheduling.tick.wakes import wake
from workflows import limits
from workflows.exceptions import Conflict, Invalid, NotFound, Problems, Refused, Stale
from workflows.locks import locked_project
from workflows.lookup import batches, find_tasks
from workflows.models import Dependency, Project, Task
from workflows.selection import SelectionCache

_LIFTED = {
    "paused": Wake.Kind.UNPAUSED,
    "planning": Wake.Kind.PLANNED,
    "awaiting_approval": Wake.Kind.APPROVED,
}
_NO_BEARING_ON_A_PLAN = {"title", "description"}


class _Checked(NamedTuple):
    edit: TaskEdit
    fields: dict[str, Any]  # its plain fields; none, if one of them is faulty


def save_tasks(
    project: Project,
    edits: Sequence[TaskEdit],
    *,
    actor: str,
    create: bool | None = None,
    recording: bool = False,
    dry_run: bool = False,
    expected: str | None = None,
    access: ProjectAccess = NO_PROJECT,
) -> Saved:
    """Apply every edit, or none and raise all their faults at once.

    `create` insists that the tasks be new (True) or exist (False). `recording` is for an import:
    a row that names its column records where work already stands, so it may pass a limit.
    `expected` is the digest of the dry run that the author confirmed. A dependency may be in
    another project only if that is within `access`.
    """
    problems = Problems()
    checked = [_check(edit, problems) for edit in edits]  # the slow part needs no lock
    with locked_project(project.pk) as project:
        keyed = _with_keys(project, checked, problems)
        context = SaveContext(project, actor)
        drafts = _drafts(context, keyed, problems, create=create, recording=recording)
        links = compare_dependencies(project, drafts, keyed, access, problems)
        parents = compare_parents(project, drafts, keyed, problems)
        refuse_loops(project, drafts, links, parents, access, problems)
        problems.refuse_if_any()
        saved = Saved.of(drafts, context)
        if expected not in (None, saved.digest):
            raise Stale("the tasks have changed since that preview, so nothing was changed")
        arriving = [draft for draft in drafts if _must_pass_gates(draft, recording)]
        if arriving or not dry_run:
            _write(project, drafts, context.cache, actor)
            write_dependencies(links, drafts)
            write_new_parents(parents, drafts)
            _admit(project, arriving)
            history.record(_history(drafts, recording), actor=actor)
            _consult_rules(project, drafts, actor)
            _wake(project, drafts)
        transaction.set_rollback(dry_run)
    return saved


def delete_tasks(project: Project, keys: Sequence[str], *, actor: str) -> None:
    """Delete tasks. That frees their dependents, whose history says so."""
    with locked_project(project.pk):
        ids = [task.pk for task in find_tasks(project, keys)]
        end_leases(ids)
        for some in batches(ids):
            tell_dependents(some)
            links = Dependency.objects.filter(depends_on__in=some, task__project=project)
            _remember_links(links)
            freed = [
                Entry(task_id, Event.Kind.EDITED, f"its dependency {key} was deleted")
                for task_id, key in links.values_list("task", "depends_on__key")
            ]
            history.record(freed, actor=actor)
            Task.objects.filter(id__in=some).delete()  # which wakes the project


def _remember_links(links: QuerySet[Dependency]) -> None:
    """A deleted task comes back with the next import, and these links are then placed again."""
    imported = links.filter(task__tracker=F("depends_on__tracker")).exclude(task__tracker="")
    issues = defaultdict(list)
    for task_id, issue in imported.values_list("task", "depends_on__tracker_id"):
        issues[task_id].append(issue)
    tasks = list(Task.objects.in_bulk(issues).values())
    for task in tasks:
        task.unplaced_links = "\n".join([*task.unplaced_links.splitlines(), *issues[task.pk]])
    rewrite_rows(tasks, only="unplaced_links")


def _check(edit: TaskEdit, problems: Problems) -> _Checked:
    try:
        return _Checked(edit, edit.plain_fields())
    except Refused as error:
        problems.add(error, edit.where)
        return _Checked(edit, {})


def _with_keys(project: Project, edits: list[_Checked], problems: Problems) -> dict[str, _Checked]:
    keyed: dict[str, _Checked] = {}
    last = project.last_number
    for edit, fields in edits:
        with problems.noting(edit.where):
            if edit.key is None:
                key = str(last + 1)
            else:
                key = limits.check_text("key", edit.key, limits.KEY, required=True).strip()
            if key in keyed:
                first = keyed[key].edit.where or key
                raise Invalid(f'the key "{key}" is repeated (first: {first})')
            keyed[key] = _Checked(edit if edit.key == key else edit._replace(key=key), fields)
            if key.isdecimal() and (len(key) < 18 or edit.key is None):
                last = max(last, int(key))
    if last != project.last_number:
        Project.objects.filter(pk=project.pk).update(last_number=last)
    return keyed


def _drafts(
    context: SaveContext,
    edits: dict[str, _Checked],
    problems: Problems,
    *,
    create: bool | None,
    recording: bool,
) -> list[Draft]:
    project, cache, drafts = context.project, context.cache, []
    for keys in batches(list(edits)):
        stored = {task.key: task for task in project.tasks.filter(key__any_of=keys)}
        cache.prime(task for key, task in stored.items() if edits[key].edit.bears_on_workflow)
        for key in keys:
            edit, fields = edits[key]
            with problems.noting(edit.where):
                draft = _begin_draft(context, edit, stored.get(key), create)
                if recording:
                    fill_from_row(draft, fields, context)
                else:
                    _check_version(draft)
                    fill_draft(draft, fields, context)
                drafts.append(draft)
    return drafts


def _begin_draft(
    context: SaveContext, edit: TaskEdit, stored: Task | None, create: bool | None
) -> Draft:
    project, key = context.project, str(edit.key)
    if stored and create:
        raise Conflict(f'project "{project.key}" already has a task "{key}"')
    if stored:
        return Draft(edit, stored, new=False)
    if create is False:
        raise NotFound(f'no task "{key}" in project "{project.key}"')
    check_new_key(key)
    if edit.title is None:
        raise Invalid("a new task needs a title")
    return Draft(edit, row_like(context.blank_task, key=key), new=True)


def _check_version(draft: Draft) -> None:
    if not draft.new and draft.edit.version is not None:
        check_versions([draft.task], {draft.task.key: draft.edit.version})


def _write(project: Project, drafts: list[Draft], cache: SelectionCache, actor: str) -> None:
    new = [draft for draft in drafts if draft.new]
    changed = [draft for draft in drafts if draft.changes and not draft.new]
    insert_rows([draft.task for draft in new])
    rewrite_rows([draft.task for draft in drafts if not draft.new and _changes_row(draft)])
    write_first_selections([(draft.task, draft.selection) for draft in new if draft.selection])
    reselected = [(draft.task, draft.selection) for draft in changed if "workflow" in draft.changes]
    change_selections(project, reselected, cache, actor=actor)
    approvals.record([draft.task.pk for draft in drafts if draft.approves], actor=actor)
    moved = [draft.task for draft in changed if draft.target]
    for finished in (True, False):
        mark_selections_finished([task.pk for task in moved if task.finished is finished], finished)
    end_leases([draft.task.pk for draft in changed if draft.ends_lease])


def _changes_row(draft: Draft) -> bool:
    return bool(draft.changes or draft.edit.state or draft.edit.remembered or draft.edit.origin)


def _must_pass_gates(draft: Draft, recording: bool) -> bool:
    if recording and draft.edit.column:
        return False
    return draft.target is not None and draft.target.active


def _admit(project: Project, arriving: list[Draft]) -> None:
    had_slot = {draft.task.pk: draft.had_slot for draft in arriving}
    had_files = {draft.task.pk for draft in arriving if draft.origin and draft.origin.active}
    starting = {draft.task.pk for draft in arriving if not draft.had_started}
    check_arrivals(project.pk, had_slot, had_files, starting)


def _consult_rules(project: Project, drafts: list[Draft], actor: str) -> None:
    apply_rules(project, [draft.task.pk for draft in drafts if draft.concerns_rules], actor=actor)
    started = [draft.task.pk for draft in drafts if draft.target and draft.target.active]
    apply_rules(project, started, actor=actor, changed=False)


def _history(drafts: list[Draft], recording: bool) -> Iterator[Entry]:
    for draft in drafts:
        task_id = draft.task.pk
        imported = recording and draft.edit.moves
        if draft.new:
            yield Entry(task_id, Event.Kind.CREATED, column=draft.target, imported=imported)
            continue
        if draft.target:
            why = _why_moved(draft, imported)
            yield Entry(
                task_id, Event.Kind.MOVED, why, draft.origin, draft.target, imported=imported
            )
        values = {
            name: pair for name, pair in draft.changes.items() if name not in ("column", "workflow")
        }
        if values:
            yield Entry(task_id, Event.Kind.EDITED, "changed " + ", ".join(values), values=values)


def _why_moved(draft: Draft, imported: bool) -> str:
    if draft.cancels:
        return f"cancelled: {draft.edit.cancel_note}".removesuffix(": ")
    if draft.merges:
        return "merged by hand"
    if draft.approves:
        return "approved by hand"
    return "by an import" if imported else "by hand"


def _wake(project: Project, drafts: list[Draft]) -> None:
    woken: dict[Wake.Kind, list[int]] = defaultdict(list)
    for draft in drafts:
        for kind in _wake_kinds(draft):
            woken[kind].append(draft.task.pk)
    for kind, task_ids in woken.items():
        wake(project, kind, task_ids)


def _wake_kinds(draft: Draft) -> set[Wake.Kind]:
    if draft.new and draft.target and draft.target.parking:
        return {Wake.Kind.ADDED}
    if draft.new:
        return {Wake.Kind.EDITED}
    kinds = {Wake.Kind.EDITED} if draft.holds_changed else set()
    for name in draft.changes.keys() - _NO_BEARING_ON_A_PLAN:
        if name == "column":
            kinds.add(Wake.Kind.MOVED)
        elif name in _LIFTED and not getattr(draft.task, name):
            kinds.add(_LIFTED[name])
        else:
            kinds.add(Wake.Kind.EDITED)
    return kinds
