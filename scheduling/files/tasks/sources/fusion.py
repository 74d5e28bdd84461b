import re

from scheduling.files.tasks import cells
from scheduling.files.tasks.sources.base import STATUSES, Record, TaskReader
from scheduling.tasks.edits import TrackerState
from workflows import limits

_SCOPE_HEADING = re.compile(r"##\s+file scope\b", re.I)
_NEXT_SECTION = re.compile(r"##?\s")
_OUT_OF_SCOPE = re.compile(r"(do not|don't|never) (edit|modify|touch|change)|out of scope", re.I)
_BULLET = re.compile(r"([-*+]|\d+\.)\s+(\[.\]\s+)?")
_LEADING_CODE = re.compile(r"(`[^`]+`[\s,;]*(and\s+)?)+")
_BARE_PATH = re.compile(r"[^\s`]*(/|\.\w)[^\s`]*")


class Fusion(TaskReader):
    """Its folder of tasks, or what `GET /api/tasks` answers."""

    name = "Fusion's tasks"
    is_tracker = True
    tracker, prefix = "fusion", "fn"
    # Its own `status` and `blockedBy` are the scheduler's passing notes, and are not read.
    headings = {
        "id": "key",
        "title": "title",
        "description": "description",
        "column": "status",
        "priority": "priority",
        "dependencies": "depends_on",
        "createdat": "created_at",
        "paused": "paused_there",
        "userpaused": "paused_by_user",
        "deletedat": "deleted_at",
        "prompt": "prompt",
    }
    statuses = STATUSES | {"archived": TrackerState.FINISHED}

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        return {"id", "column"} <= names

    def left_out(self, record: Record) -> str | None:
        return "deleted" if record.cells.get("deleted_at") else None

    def specification(self, record: Record) -> str | None:
        return record.text("prompt") or None

    def title(self, record: Record) -> str:
        first_line = record.text("description").partition("\n")[0]
        return record.text("title") or first_line[: limits.TITLE].strip()

    def files(self, record: Record) -> list[str] | None:
        return super().files(record) or file_scope(record.text("prompt")) or None

    def state(self, record: Record) -> str | None:
        """What a person has paused there stays paused here."""
        state = super().state(record)
        paused = any(record.read(name, cells.flag) for name in ("paused_there", "paused_by_user"))
        if paused and state == TrackerState.NEW:
            return TrackerState.DEFERRED
        return state


def file_scope(prompt: str) -> list[str]:
    """The paths under "## File Scope", up to any that the task is told to leave alone."""
    lines = iter(line.strip() for line in prompt.splitlines())
    if not any(map(_SCOPE_HEADING.match, lines)):
        return []
    scope = []
    for line in lines:
        paths = _paths_in(line)
        if _NEXT_SECTION.match(line) or (_OUT_OF_SCOPE.search(line) and not paths):
            break
        scope += paths
    return scope


def _paths_in(line: str) -> list[str]:
    """Those that the line begins with. Any later code is part of a remark."""
    bullet = _BULLET.match(line)
    if bullet:
        line = line[bullet.end() :]
    code = _LEADING_CODE.match(line)
    if code:
        return re.findall(r"`([^`]+)`", code[0])
    bare = _BARE_PATH.match(line[: limits.PATH])
    if bullet and bare:
        return [bare[0].rstrip(",:")]
    return []
