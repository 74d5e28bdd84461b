import re
from dataclasses import replace
from functools import partial

from scheduling.files.tasks import cells
from scheduling.files.tasks.sources.base import Record, TaskReader
from scheduling.tasks.edits import TaskEdit

_ISSUE = re.compile(r"https?://[\w.:-]{1,200}/[\w.-]{1,100}/[\w.-]{1,100}/\w{1,10}/\d{1,12}", re.A)


class GitHub(TaskReader):
    """What `gh issue list --json` writes."""

    name = "a list of GitHub issues"
    is_tracker = True
    tracker, prefix = "github", "gh"
    dates_identify = True  # every repository has an issue 1
    headings = {
        "number": "key",
        "title": "title",
        "body": "description",
        "state": "status",
        "statereason": "resolution",
        "labels": "labels",
        "issuetype": "type",
        "createdat": "created_at",
        "url": "url",
        "blockedby": "depends_on",
        "blocking": "blocks",
        "parent": "parent",
    }

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        return "number" in names

    def edit(self, record: Record) -> TaskEdit:
        edit, url = super().edit(record), record.text("url")
        if _ISSUE.fullmatch(url):
            return replace(edit, remembered={"tracker_url": url})
        return edit

    def linked(self, record: Record, column: str) -> list[str] | None:
        return record.items(column, partial(_numbers, _repository(record.text("url"))))

    def names(self, cell: object) -> list[str]:
        labels = cell if isinstance(cell, list) else [cell]
        return cells.items([_name(label) for label in labels])


def _numbers(repository: str, cell: object) -> list[str]:
    """Of linked issues. One in another repository is named in full, so that it is none of ours."""
    if isinstance(cell, dict):
        cell = cell.get("nodes", [cell]) or []
    if not isinstance(cell, list):
        return cells.items(cell)
    numbers = []
    for issue in cell:
        if not isinstance(issue, dict):
            issue = {"number": issue}
        number, other = cells.text(issue.get("number")), _repository(cells.text(issue.get("url")))
        if repository and other and other != repository:
            number = f"{other}#{number}"
        numbers.append(number)
    return cells.items(numbers)


def _repository(url: str) -> str:
    return "/".join(url.split("/")[3:5])


def _name(label: object) -> object:
    if isinstance(label, dict):
        return label.get("name")
    return label
