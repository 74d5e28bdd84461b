"""The project lock: one writer at a time per project.

It is the project's row lock on PostgreSQL. SQLite has no row locks; there, the IMMEDIATE
transaction locks the whole database.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import QuerySet
from psycopg.errors import ForeignKeyViolation, LockNotAvailable, QueryCanceled

from workflows.exceptions import Conflict, NotFound, Stale
from workflows.models import Column, Project, Step, Workflow

PATIENCE_SECONDS = 10  # for several locks together


@contextmanager
def locked_projects(
    project_ids: Collection[int] | None = None, *, also: Sequence[QuerySet[Any]] = ()
) -> Iterator[list[Project]]:
    """Open a transaction that holds these projects' locks, or with None, every project's.

    Locks are taken in one order, the projects' and then those of the rows in `also`, so no two
    edits can wait for each other. One that needs several raises Conflict if they take too long.
    """
    several = project_ids is None or len(project_ids) > 1 or bool(also)
    if not several or connection.vendor != "postgresql":
        with refusing_lost_references(), transaction.atomic():
            yield Project.lock(project_ids)
        return
    try:
        with refusing_lost_references(), transaction.atomic():
            yield _lock_in_time(project_ids, also)
    except _TookTooLong:
        raise Conflict(
            f"{_still_busy(project_ids)} stayed busy for {PATIENCE_SECONDS} seconds, "
            "so nothing was changed; try again"
        ) from None


@contextmanager
def refusing_lost_references() -> Iterator[None]:
    """A project that does not use a workflow yet is not locked by an edit of that workflow."""
    try:
        yield
    except (IntegrityError, Workflow.DoesNotExist, Column.DoesNotExist, Step.DoesNotExist) as error:
        if isinstance(error, IntegrityError) and not isinstance(
            error.__cause__, ForeignKeyViolation
        ):
            raise
        raise Stale(
            "a workflow or column that this needs was deleted just now, so nothing was changed"
        ) from error


class _TookTooLong(Exception):
    pass


def _lock_in_time(
    project_ids: Collection[int] | None, also: Sequence[QuerySet[Any]]
) -> list[Project]:
    """The projects that it holds already wait with it, so the whole wait has a bound."""
    with connection.cursor() as cursor:
        cursor.execute("SHOW statement_timeout")
        [usual] = cursor.fetchone()
        cursor.execute(f"SET LOCAL statement_timeout = '{PATIENCE_SECONDS:d}s'")
        try:
            projects = Project.lock(project_ids)
            for rows in also:
                list(rows.select_for_update().order_by("pk").values_list("pk"))
        except OperationalError as error:
            if isinstance(error.__cause__, QueryCanceled):
                raise _TookTooLong from error
            raise
        cursor.execute("SELECT set_config('statement_timeout', %s, true)", [usual])
    return projects


@transaction.atomic
def _still_busy(project_ids: Collection[int] | None) -> str:
    projects = Project.objects.order_by("id")
    if project_ids is not None:
        projects = projects.filter(id__in=project_ids)
    free = set(projects.select_for_update(no_key=True, skip_locked=True))
    busy = next((project for project in projects if project not in free), None)
    return f'project "{busy.key}"' if busy else "what this changes"


@contextmanager
def locked_project(project_id: int) -> Iterator[Project]:
    with locked_projects([project_id]) as projects:
        if not projects:
            raise NotFound(f"project {project_id} no longer exists")
        yield projects[0]


@contextmanager
def locked_if_free(project_ids: Collection[int]) -> Iterator[list[int]]:
    """Open a transaction that holds the locks that nobody else does, and give their ids."""
    with refusing_lost_references(), transaction.atomic():
        projects = Project.objects.filter(id__in=project_ids).order_by("id")
        free = projects.select_for_update(no_key=True, skip_locked=True)
        yield list(free.values_list("id", flat=True))


def is_busy(project_id: int) -> bool:
    """Whether another transaction holds the project's lock. SQLite cannot tell, and says no."""
    if connection.vendor != "postgresql":
        return False
    # Outside a transaction, which the ORM would refuse, the lock is given up at once.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM workflows_project WHERE id = %s FOR NO KEY UPDATE SKIP LOCKED",
            [project_id],
        )
        return cursor.fetchone() is None


@contextmanager
def lock_timeout(*, ms: int) -> Iterator[None]:
    """Give up on a row lock after this long, with an error that `is_lock_timeout` knows."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute(f"SET lock_timeout = {ms:d}")
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("RESET lock_timeout")


def is_lock_timeout(error: BaseException) -> bool:
    return isinstance(error.__cause__, LockNotAvailable)


@contextmanager
def consistent_reads() -> Iterator[None]:
    """Let several queries see one state of the database, without taking a lock. A write raises."""
    in_transaction = connection.in_atomic_block or _only_read in connection.execute_wrappers
    with connection.execute_wrapper(_only_read):
        if in_transaction:
            yield
            return
        # Not `atomic()`: on SQLite that is IMMEDIATE, and would make readers wait for writers.
        # Django would find this out later with a transaction, which cannot begin inside this one.
        _ = connection.features.supports_json_field
        isolation = "" if connection.vendor == "sqlite" else " ISOLATION LEVEL REPEATABLE READ"
        with connection.cursor() as cursor:
            cursor.execute("BEGIN" + isolation)
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")


def _only_read(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
    if sql.startswith(("INSERT", "UPDATE", "DELETE")):
        raise RuntimeError(f"a write inside consistent_reads would be rolled back: {sql[:200]}")
    return execute(sql, *rest)
