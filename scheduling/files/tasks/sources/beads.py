from functools import partial

from django.utils import timezone

from scheduling.files.tasks import cells
from scheduling.files.tasks.choices import Mappable
from scheduling.files.tasks.sources.base import PRIORITIES, STATUSES, Record, TaskReader
from scheduling.tasks.edits import TrackerState
from workflows import limits
from workflows.exceptions import Invalid

# Neither is work to hand out: one is on an agent's hook, and the other stays open for good.
_ASSUMED = {"hooked": TrackerState.STARTED, "pinned": TrackerState.DEFERRED}
# Beads keeps its agents' own affairs among the issues, and never offers these as ready.
_NOT_WORK = {"agent", "message", "gate", "molecule", "role", "rig", "merge-request"}
_SPECIFICATION = {"design": "Design", "acceptance": "Acceptance criteria", "notes": "Notes"}
_LINKS = {
    "depends_on": ("blocks", "waits-for"),
    "parent": ("parent-child",),
    "fallback_for": ("conditional-blocks",),
}


class Beads(TaskReader):
    name = "an export of Beads"
    is_tracker = True
    tracker, prefix = "beads", "bd"
    headings = {
        "id": "key",
        "title": "title",
        "description": "description",
        "status": "status",
        "closereason": "resolution",
        "priority": "priority",
        "labels": "labels",
        "issuetype": "type",
        "createdat": "created_at",
        "dependencies": "links",
        "design": "design",
        "acceptancecriteria": "acceptance",
        "notes": "notes",
        "ephemeral": "ephemeral",
        "istemplate": "template",
        "pinned": "pinned",
        "deferuntil": "defer_until",
    }
    priorities = PRIORITIES | {"0": "urgent", "1": "high", "2": "normal", "3": "low", "4": "low"}
    statuses = STATUSES | {"blocked": TrackerState.NEW, "deferred": TrackerState.DEFERRED}

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        return {"id", "title"} <= names

    def left_out(self, record: Record) -> str | None:
        if record.text("status") == "tombstone":
            return "deleted"
        for flag in ("ephemeral", "template"):
            if record.read(flag, cells.flag):
                return flag
        kind = record.text("type").casefold()
        return kind if kind in _NOT_WORK else None

    def specification(self, record: Record) -> str:
        parts = {heading: record.text(column) for column, heading in _SPECIFICATION.items()}
        return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in parts.items() if text)

    def linked(self, record: Record, column: str) -> list[str] | None:
        """Beads leaves out a field that is empty, so no links in the file means none."""
        mapped = super().linked(record, column)
        if column not in _LINKS:
            return mapped
        return [*(record.items("links", partial(_targets, _LINKS[column])) or []), *(mapped or [])]

    def pause_cause(self, record: Record, state: str | None) -> str:
        if state == TrackerState.DEFERRED and (fallback := self.linked(record, "fallback_for")):
            return f"Beads wants it done only if {fallback[0][: limits.KEY]} fails"
        return super().pause_cause(record, state)

    def state(self, record: Record) -> str | None:
        state = super().state(record)
        until = record.read("defer_until", self.moment)
        deferred = record.read("pinned", cells.flag) or (until and until > timezone.now())
        if (deferred or self.linked(record, "fallback_for")) and state in (None, TrackerState.NEW):
            return TrackerState.DEFERRED
        return state

    def known_state(self, record: Record, status: str) -> TrackerState | None:
        if status in _ASSUMED:
            self.ask(Mappable.STATUS, status, record, assumed=_ASSUMED[status])
            return _ASSUMED[status]
        if status == "blocked" and not self.depends_on(record):
            return TrackerState.DEFERRED  # by something that only a person knows of
        return self.state_named(status)


def _targets(kinds: tuple[str, ...], links: object) -> list[str]:
    if not isinstance(links, list) or not all(isinstance(link, dict) for link in links):
        raise Invalid('expected a list of objects with "depends_on_id" and "type"')
    return cells.items([link.get("depends_on_id") for link in links if link.get("type") in kinds])
