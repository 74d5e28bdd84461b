from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib.auth.models import Group
from ninja import Router, Status

from scheduling.agents.work import branch_of, describe_work
from scheduling.api import schemas
from scheduling.api.auth import CAN_APPROVE, CAN_READ, CAN_WRITE, AgentRequest, check_fields
from scheduling.api.cutting import cut_reports
from scheduling.api.schemas import ERRORS
from scheduling.api.task_list import list_all_tasks, list_tasks
from scheduling.edits import commit
from scheduling.edits.selections import Switch
from scheduling.models import Branch, Token
from scheduling.readers.explain import Explanation, Json
from scheduling.tasks import flags, moves
from scheduling.tasks.approvals import Approver
from scheduling.tasks.saving import delete_tasks, save_tasks
from scheduling.tasks.versions import act_once
from scheduling.texts import task_named
from workflows.exceptions import Conflict, Invalid
from workflows.locks import consistent_reads
from workflows.lookup import find_tasks
from workflows.models import Project

router = Router(auth=CAN_READ, tags=["tasks"])

TASKS = "/projects/{project}/tasks"
TASK = TASKS + "/{key}"
ONE = {200: schemas.TaskDetail, **ERRORS}
# These bodies are optional.
_NO_EVENT_NAME, _NO_VERSION = schemas.EventIn(), schemas.Versioned()
_NO_COMMIT, _NO_NOTE = schemas.ApproveIn(), schemas.CancelIn()

router.get(TASKS, response={200: schemas.TaskPage, **ERRORS})(list_tasks)
router.get("/tasks", response={200: schemas.TaskPage, **ERRORS})(list_all_tasks)


@router.post(TASKS, response={201: schemas.TaskDetail, **ERRORS}, auth=CAN_WRITE)
def create_task(request: AgentRequest, project: str, body: schemas.TaskFields) -> Status[Any]:
    found = request.auth.project(project)
    edit = body.as_edit()
    check_fields(request, edit, may_exist=False)
    saved = save_tasks(
        found, [edit], actor=request.auth.name, create=True, access=request.auth.access
    )
    return Status(201, _detail(request, found, saved.created[0]))


@router.get(TASK, response=ONE)
def get_task(request: AgentRequest, project: str, key: str, whole: bool = False) -> Json:
    """With `whole`, no output or note is cut, however large the answer."""
    return _detail(request, request.auth.project(project), key, whole=whole)


@router.get(TASK + "/diff", response={200: schemas.DiffOut, **ERRORS})
def get_diff(request: AgentRequest, project: str, key: str) -> Json:
    """The task's code, as it was last reported."""
    with consistent_reads():
        [task] = find_tasks(request.auth.project(project), [key])
        branch = branch_of(task) or Branch()
    return {
        "branch": branch.name,
        "base": branch.base,
        "commit": branch.commit or None,
        "commits": branch.commits,
        "changed_files": branch.files,
        "diff": branch.diff,
        "files": branch.file_counts,
        "check": branch.last_check,
        "ignored_files": branch.ignored_files,
        "permission_denials": branch.permission_denials,
        "version": task.version,
    }


@router.patch(TASK, response=ONE, auth=CAN_WRITE)
def update_task(request: AgentRequest, project: str, key: str, body: schemas.TaskChanges) -> Json:
    """Change only the fields that are given."""
    found, key = request.auth.project(project), key.strip()
    if body.key is not None and body.key.strip() != key:
        raise Invalid("a task's key cannot be changed")
    edit = body.as_edit(key=key)
    check_fields(request, edit, may_exist=True)
    save = partial(save_tasks, found, [edit], create=False, access=request.auth.access)
    return _act(request, found, key, body, save)


@router.delete(TASK, response={204: None, **ERRORS}, auth=CAN_WRITE)
def delete_task(request: AgentRequest, project: str, key: str) -> Status[None]:
    delete_tasks(request.auth.project(project), [key], actor=request.auth.name)
    return Status(204, None)


@router.put(TASK + "/selection", response=ONE, auth=CAN_WRITE)
def set_selection(request: AgentRequest, project: str, key: str, body: schemas.SelectionIn) -> Json:
    found = request.auth.project(project)
    choose = partial(commit, Switch({found: [key]}, body.workflow, body.step_ids))
    return _act(request, found, key, body, choose)


@router.delete(TASK + "/selection", response=ONE, auth=CAN_WRITE)
def remove_selection(
    request: AgentRequest,
    project: str,
    key: str,
    body: schemas.Versioned = _NO_VERSION,
    version: int | None = None,
) -> Json:
    """Hand the task back to the rules. `version` may be in the body or in the query."""
    found = request.auth.project(project)
    if version is not None:
        body = schemas.Versioned(version=version)
    return _act(request, found, key, body, partial(commit, Switch({found: [key]}, None)))


@router.post(TASK + "/move", response=ONE, auth=CAN_APPROVE)
def move_task(request: AgentRequest, project: str, key: str, body: schemas.MoveIn) -> Json:
    """Move the task now. 409 if a limit, a dependency, files or its unmerged code bar that."""
    found, approver = request.auth.project(project), _approver(request, key, body.version)
    move = partial(
        moves.move, found, [key], body.column, approver=approver, merged_by_hand=body.merged_by_hand
    )
    return _act(request, found, key, body, move)


@router.post(TASK + "/approve", response=ONE, auth=CAN_APPROVE)
def approve_task(
    request: AgentRequest, project: str, key: str, body: schemas.ApproveIn = _NO_COMMIT
) -> Json:
    found = request.auth.project(project)
    approver = _approver(request, key, body.version, body.commit)
    return _act(request, found, key, body, partial(flags.approve, found, [key], approver=approver))


@router.post(TASK + "/clear", response=ONE, auth=CAN_APPROVE)
def clear_task(
    request: AgentRequest, project: str, key: str, body: schemas.ApproveIn = _NO_COMMIT
) -> Json:
    """Make the task ready to leave its column. Under review, this is Approve."""
    found = request.auth.project(project)
    approver = _approver(request, key, body.version, body.commit)
    return _act(request, found, key, body, partial(flags.clear, found, [key], approver=approver))


@router.post(TASK + "/cancel", response=ONE, auth=CAN_APPROVE)
def cancel_task(
    request: AgentRequest, project: str, key: str, body: schemas.CancelIn = _NO_NOTE
) -> Json:
    """End the task with nothing of it merged. 409 if it is done, or is being merged."""
    found = request.auth.project(project)
    cancel = partial(moves.cancel, found, [key], body.note, children=body.children)
    detail = _act(request, found, key, body, cancel)
    if not detail["cancelled"]:
        raise Conflict(f"{task_named(key)} has finished, so it is too late to cancel it")
    return detail


@router.post(TASK + "/send-back", response=ONE, auth=CAN_APPROVE)
def send_task_back(request: AgentRequest, project: str, key: str, body: schemas.NoteIn) -> Json:
    found = request.auth.project(project)
    return _act(request, found, key, body, partial(moves.send_back, found, key, body.note))


@router.post(TASK + "/answer", response=ONE, auth=CAN_APPROVE)
def answer_question(request: AgentRequest, project: str, key: str, body: schemas.NoteIn) -> Json:
    """Answer an agent's question. 409 if none is open."""
    found = request.auth.project(project)
    return _act(request, found, key, body, partial(flags.answer, found, key, body.note))


@router.post(TASK + "/events", response=ONE, auth=CAN_WRITE)
def send_event(
    request: AgentRequest, project: str, key: str, body: schemas.EventIn = _NO_EVENT_NAME
) -> Json:
    """Clear an `external-event` hold. 409 if the task is in none."""
    found = request.auth.project(project)
    flags.receive_event(found, key, body.name, actor=request.auth.name)
    return _detail(request, found, key)


def _approver(
    request: AgentRequest, key: str, version: int | None, commit: str | None = None
) -> Approver:
    """A token acts as its owner, so one with no owner is in no group."""
    owner = Token.objects.filter(pk=request.auth.token_id).values("owner")
    groups = list(Group.objects.filter(user__in=owner).values_list("name", flat=True))
    return Approver(groups, commit or "", None if version is None else {key.strip(): version})


def _act(
    request: AgentRequest,
    project: Project,
    key: str,
    body: schemas.Versioned,
    operation: Callable[..., object],
) -> Json:
    """Call the operation if the task is still at the body's version, and answer with the task."""
    asked = f"{request.auth.token_id} {request.method} {request.path} {body!r}"
    act_once(project, key, body.version, asked, partial(operation, actor=request.auth.name))
    return _detail(request, project, key)


def _detail(request: AgentRequest, project: Project, key: str, *, whole: bool = False) -> Json:
    with consistent_reads():
        [task] = find_tasks(project, [key])
        explanation = Explanation(project.pk, request.auth.access)
        detail = explanation.describe([task])[0] | describe_work(task, explanation.selections)
    detail["project"] = project.key
    if not whole:
        cut_reports(detail)
    return detail
