"""The API's routes for tasks, as calls."""

from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from scheduling.client.server import Json, Server, Unavailable
from workflows.exceptions import Conflict, Invalid, Refused

PAGE, PAGE_OF_LINES = 1_000, 100_000


class Name(NamedTuple):
    project: str
    key: str

    @classmethod
    def read(cls, text: str) -> "Name":
        project, _, key = text.partition("/")
        if not (project and key):
            raise Invalid(f'a task is named PROJECT/KEY, such as shop/12, not "{text}"')
        return cls(project, key)

    @classmethod
    def of(cls, task: Json) -> "Name":
        return cls(task["project"], task["key"])

    @property
    def path(self) -> str:
        return f"{_under(self.project)}/tasks/{_segment(self.key)}"

    def __str__(self) -> str:
        return f"{self.project}/{self.key}"


class Tasks:
    def __init__(self, server: Server) -> None:
        self._server = server

    def scopes(self) -> list[str]:
        return list(self._ask("GET", "/token")["scopes"])

    def find(self, project: str | None, most: int | None, **filters: Any) -> tuple[list[Json], int]:
        """The first `most` that pass the filters, and how many do."""
        return self._list("tasks", PAGE, project, most, filters)

    def lines(
        self, project: str | None, most: int | None, **filters: Any
    ) -> tuple[list[Json], int]:
        """The same, with only the fields that a list shows."""
        return self._list("task-lines", PAGE_OF_LINES, project, most, filters)

    def _list(
        self, route: str, longest: int, project: str | None, most: int | None, filters: Json
    ) -> tuple[list[Json], int]:
        path = f"{_under(project)}/{route}" if project else f"/{route}"
        found: list[Json] = []
        while True:
            size = longest if most is None else min(longest, most - len(found))
            page = self._ask("GET", _with_query(path, limit=size, offset=len(found), **filters))
            found += page["items"]
            if not page["items"] or len(found) in (most, page["count"]):
                return found, page["count"]

    def show(self, name: Name) -> Json:
        return dict(self._ask("GET", name.path))

    def diff(self, name: Name) -> Json:
        return dict(self._ask("GET", f"{name.path}/diff"))

    def add(self, project: str, **fields: Any) -> Json:
        return dict(self._ask("POST", f"{_under(project)}/tasks", _given(fields)))

    def import_file(self, project: str, data: bytes, **flags: Any) -> Json:
        return dict(self._ask("POST", _with_query(f"{_under(project)}/imports", **flags), data))

    def edit(self, name: Name, **fields: Any) -> Json:
        return dict(self._ask("PATCH", name.path, _given(fields)))

    def act(self, name: Name, action: str, **fields: Any) -> Json:
        return dict(self._ask("POST", f"{name.path}/{action}", _given(fields)))

    def approve(self, name: Name, version: int | None, commit: str | None = None) -> Json:
        """The API takes an approval that nothing awaits in silence, which would mislead here."""
        task = self.show(name)
        awaits = task["awaiting_approval"] or any(
            w["reason"] == "approval" for w in task["waiting"]
        )
        if not awaits and version in (None, task["version"]):
            raise Conflict(f'{name} does not await approval; it is in "{task["column"]}"')
        return self.act(name, "approve", version=version, commit=commit)

    def send_back(self, name: Name, note: str, version: int | None) -> Json:
        return self.act(name, "send-back", note=note, version=version)

    def figures(self, project: str, kind: str, **query: Any) -> object:
        return self._ask("GET", _with_query(f"{_under(project)}/{kind}", **query))

    def _ask(self, method: str, path: str, body: Json | bytes | None = None) -> Any:
        try:
            return self._server.ask(method, path, body)
        except Unavailable as error:
            raise Refused(f"{error}; is TICKBOARD_URL right, and Tickboard up?") from None


def _under(project: str) -> str:
    return f"/projects/{_segment(project)}"


def _segment(text: str) -> str:
    if not text.strip("."):
        raise Invalid(f'"{text}" is the key of no project or task')
    return quote(text, safe="", errors="replace")


def _with_query(path: str, **query: Any) -> str:
    return f"{path}?{urlencode(_given(query), doseq=True, errors='replace')}"


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
