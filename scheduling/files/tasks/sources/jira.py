from scheduling.files.tasks.choices import Mappable
from scheduling.files.tasks.sources.base import Record, TaskReader
from scheduling.tasks.edits import TrackerState

_STOCK_RESOLUTIONS = {
    "done", "fixed", "won't do", "won't fix", "duplicate", "cannot reproduce", "incomplete",
    "declined",
}  # fmt: skip


class Jira(TaskReader):
    name = "an export of Jira"
    is_tracker = True
    tracker = prefix = "jira"
    headings = {
        "issuekey": "key",
        "key": "key",
        "summary": "title",
        "description": "description",
        "priority": "priority",
        "labels": "labels",
        "issuetype": "type",
        "created": "created_at",
        "status": "status",
        "statuscategory": "status_category",
        "resolution": "resolution",
        "inwardissuelinkblocks": "depends_on",
        "outwardissuelinkblocks": "blocks",
        "issueid": "alias",  # it survives a move, and a child may name its parent by it
        "parent": "parent",
        "parentid": "parent",
        "parentkey": "parent",
        "customfieldepiclink": "parent",
    }

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        if "key" in names and "title" in names:
            return False
        return "issuekey" in names or {"key", "summary"} <= names

    def known_state(self, record: Record, status: str) -> TrackerState | None:
        """A status is free text, so its category and the resolution say more than its name."""
        category = record.text("status_category")
        by_category = self.state_named(category)
        # "To Do" is a status and a category. A mapping is for the category only if that is unknown.
        if not by_category and (chosen := self.chosen(Mappable.STATUS, category)):
            by_category = TrackerState(chosen)
        by_name, resolution = self.state_named(status), record.text("resolution").casefold()
        if by_name is TrackerState.CANCELLED and by_category in (None, TrackerState.FINISHED):
            return by_name
        if by_category:
            return by_category
        if resolution in ("", "unresolved"):
            return by_name
        if status and by_name is not TrackerState.FINISHED and resolution not in _STOCK_RESOLUTIONS:
            # It may be another language's "Unresolved".
            self.ask(Mappable.STATUS, status, record, assumed=TrackerState.FINISHED)
        return TrackerState.FINISHED


class OtherTracker(Jira):
    """Any table whose key had to be mapped, such as Jira's in another language."""

    name = "a tracker's export"
    prefix = "ext"
    headings = {**Jira.headings, **TaskReader.headings}
