from scheduling.files.tasks import cells
from scheduling.files.tasks.choices import Subject
from scheduling.files.tasks.sources.base import PRIORITIES, STATUSES, Record, Source
from scheduling.tasks.edits import TrackerState
from workflows.exceptions import Invalid

# Neither is work to hand out: one is on an agent's hook, and the other stays open for good.
_ASSUMED = {"hooked": TrackerState.STARTED, "pinned": TrackerState.DEFERRED}


class Beads(Source):
    name = "an export of Beads"
    is_tracker = True
    headings = {
        "id": "key",
        "title": "title",
        "description": "description",
        "status": "status",
        "priority": "priority",
        "labels": "labels",
        "issuetype": "type",
        "createdat": "created_at",
        "dependencies": "links",
    }
    priorities = PRIORITIES | {"0": "urgent", "1": "high", "2": "normal", "3": "low", "4": "low"}
    statuses = STATUSES | {"blocked": TrackerState.NEW, "deferred": TrackerState.DEFERRED}

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        return {"id", "title"} <= names

    def is_deleted(self, record: Record) -> bool:
        return record.cells.get("status") == ["tombstone"]

    def depends_on(self, record: Record) -> list[str]:
        """Beads leaves out a field that is empty, so no links in the file means none."""
        return [*(record.items("links", _blockers) or []), *(super().depends_on(record) or [])]

    def known_state(self, record: Record, status: str) -> TrackerState | None:
        if status in _ASSUMED:
            self.ask(Subject.STATUS, status, record, assumed=_ASSUMED[status])
            return _ASSUMED[status]
        return self.state_named(status)


def _blockers(links: object) -> list[str]:
    if not isinstance(links, list) or not all(isinstance(link, dict) for link in links):
        raise Invalid('expected a list of objects with "depends_on_id" and "type"')
    return cells.items(
        [link.get("depends_on_id") for link in links if link.get("type") == "blocks"]
    )
