from scheduling.files.tasks import cells
from scheduling.files.tasks.sources.base import Source


class GitHub(Source):
    """What `gh issue list --json` writes."""

    name = "a list of GitHub issues"
    is_tracker = True
    headings = {
        "number": "key",
        "title": "title",
        "body": "description",
        "state": "status",
        "labels": "labels",
        "issuetype": "type",
        "createdat": "created_at",
    }

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        return "number" in names

    def names(self, cell: object) -> list[str]:
        labels = cell if isinstance(cell, list) else [cell]
        return cells.items([_name(label) for label in labels])


def _name(label: object) -> object:
    if isinstance(label, dict):
        return label.get("name")
    return label
