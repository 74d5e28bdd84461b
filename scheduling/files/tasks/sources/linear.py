from scheduling.files.tasks import cells
from scheduling.files.tasks.choices import Mappable
from scheduling.files.tasks.sources.base import ARCHIVED, Record, TaskReader
from scheduling.tasks.edits import CLOSED, TrackerState


class Linear(TaskReader):
    name = "an export of Linear"
    is_tracker = True
    tracker = prefix = "linear"
    quotes_formulas = True
    headings = {
        "id": "key",
        "title": "title",
        "description": "description",
        "status": "status",
        "priority": "priority",
        "labels": "labels",
        "created": "created_at",
        "started": "started_at",
        "completed": "completed_at",
        "canceled": "canceled_at",
        "blockedby": "depends_on",
        "parentissue": "parent",
        "archived": "archived_at",
        "uuid": "alias",
    }

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        return {"id", "title"} <= names and not names.isdisjoint({"team", "status", "completed"})

    def left_out(self, record: Record) -> str | None:
        """What was archived before anybody took it up."""
        taken_up = any(record.text(name) for name in ("started_at", "completed_at", "canceled_at"))
        if not record.text("archived_at") or taken_up:
            return None
        return None if self.state_named(record.text("status")) in CLOSED else ARCHIVED

    def names(self, cell: object) -> list[str]:
        return [name.strip() for name in cells.text(cell).split(", ") if name.strip()]

    def known_state(self, record: Record, status: str) -> TrackerState | None:
        """Teams add statuses of their own, but the times of starting and ending always show."""
        by_name = self.state_named(status)
        if record.text("canceled_at") or by_name is TrackerState.CANCELLED:
            return TrackerState.CANCELLED
        if record.text("completed_at") or by_name is TrackerState.FINISHED:
            return TrackerState.FINISHED
        if record.text("started_at"):
            return TrackerState.STARTED
        if status and not by_name and {"started_at", "completed_at"} <= record.cells.keys():
            self.ask(Mappable.STATUS, status, record, assumed=TrackerState.NEW)
            return TrackerState.NEW
        return by_name
