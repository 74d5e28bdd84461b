import re
from contextlib import suppress
from functools import partial

from scheduling.files.tasks import cells
from scheduling.files.tasks.sources.base import Record, TaskReader
from scheduling.tasks.edits import TaskEdit
from workflows.exceptions import Invalid

_ISSUE = re.compile(r"https?://[\w.:-]{1,200}/[\w.-]{1,100}/[\w.-]{1,100}/\w{1,10}/\d{1,12}", re.A)
# `gh` lists only the first links of an issue. The rest count as one issue, which is open.
_UNLISTED = {"depends_on": "more blockers than gh lists", "children": "more than gh lists"}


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
        "subissues": "children",
    }

    @classmethod
    def recognises(cls, names: set[str]) -> bool:
        return "number" in names

    def edit(self, record: Record) -> TaskEdit:
        edit, url = super().edit(record), record.text("url")
        if _ISSUE.fullmatch(url):
            return edit._replace(remembered={"tracker_url": url})
        return edit

    def linked(self, record: Record, column: str) -> list[str] | None:
        numbers = record.items(column, partial(_numbers, _repository(record.text("url"))))
        if numbers and column in _UNLISTED and any(map(_is_cut, record.cells[column])):
            numbers.append(_UNLISTED[column])
        return numbers

    def states_of_links(self, record: Record) -> dict[str, bool]:
        states, repository = {}, _repository(record.text("url"))
        for column, unlisted in _UNLISTED.items():
            for cell in record.cells.get(column, ()):
                if _is_cut(cell):
                    states[unlisted] = True
                for issue in _nodes(cell):
                    if isinstance(issue, dict) and issue.get("state") in ("OPEN", "CLOSED"):
                        with suppress(Invalid):  # `linked` names the fault
                            is_open = issue["state"] == "OPEN"
                            states |= dict.fromkeys(_numbers(repository, [issue]), is_open)
        return states

    def names(self, cell: object) -> list[str]:
        labels = cell if isinstance(cell, list) else [cell]
        return cells.items([_name(label) for label in labels])


def _numbers(repository: str, cell: object) -> list[str]:
    """Of linked issues. One in another repository is named in full, so that it is none of ours."""
    if not isinstance(cell, dict | list):
        return cells.items(cell)
    numbers = []
    for issue in _nodes(cell):
        if not isinstance(issue, dict):
            issue = {"number": issue}
        number, other = cells.text(issue.get("number")), _repository(cells.text(issue.get("url")))
        if repository and other and other != repository:
            number = f"{other}#{number}"
        numbers.append(number)
    return cells.items(numbers)


def _nodes(cell: object) -> list[object]:
    if isinstance(cell, dict):
        cell = cell.get("nodes", [cell]) or []
    return cell if isinstance(cell, list) else [cell]


def _is_cut(cell: object) -> bool:
    total = cell.get("totalCount") if isinstance(cell, dict) else None
    return isinstance(total, int) and total > len(_nodes(cell))


def _repository(url: str) -> str:
    return "/".join(url.split("/")[3:5])


def _name(label: object) -> object:
    if isinstance(label, dict):
        return label.get("name")
    return label
