"""A value of the file that knows where it stands, and is read as whatever its place calls for.

YAML's own guess at a type is never taken, so that the labels `on` and `1.10` stay text.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import NoReturn

from workflows import limits
from workflows.exceptions import Invalid, naming

SPARE = "x-"  # where it is allowed, a key that begins so is none of ours

_NULL = {"", "~", "null", "Null", "NULL"}
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE = re.compile(r"[-+]?[0-9]{1,100}")
_FRACTION = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    line: int
    plain: bool = False  # text without quote marks
    path: str = field(default="", compare=False)  # such as "projects.shop.rules[2]"

    @property
    def where(self) -> str:
        if self.path:
            return f"line {self.line}, {self.path}"
        return f"line {self.line}"

    @property
    def is_null(self) -> bool:
        return self.plain and self.value in _NULL

    def refuse(self, cause: str) -> NoReturn:
        raise Invalid(f"{self.where}: {cause}")

    def entries(self) -> dict[str, "Node"]:
        """A map whose keys are the user's own."""
        if not isinstance(self.value, dict):
            self._expected("a map, or {} for an empty one")
        return {key: self._inner(node, f".{key[:50]}") for key, node in self.value.items()}

    def without_spares(self) -> "Node":
        entries = self.entries()
        return replace(self, value={k: entries[k] for k in entries if not k.startswith(SPARE)})

    def fields(self, known: Collection[str], required: Collection[str] = ()) -> dict[str, "Node"]:
        """A map whose keys are ours."""
        entries = self.entries()
        for key, node in entries.items():
            if key not in known:
                near = get_close_matches(key[:50].lower(), known, n=1)
                hint = f"known: {', '.join(known) or 'none'}"
                if near:
                    hint = f'did you mean "{near[0]}"?'
                node.refuse(f'unknown key "{key[:50]}" ({hint})')
        for key in required:
            if key not in entries:
                self.refuse(f'"{key}" is missing')
        return entries

    def items(self) -> list["Node"]:
        if not isinstance(self.value, list):
            self._expected("a list, or [] for an empty one")
        return [self._inner(node, f"[{n}]") for n, node in enumerate(self.value, 1)]

    def text(self) -> str:
        if self.is_null:
            return ""
        return self.as_written()

    def texts(self) -> tuple[str, ...]:
        """A list, or one text that stands for a list of one."""
        if isinstance(self.value, str) and not self.is_null:
            return (self.as_written(),)
        return tuple(item.as_written() for item in self.items())

    def number(self) -> int:
        if not isinstance(self.value, str) or not _WHOLE.fullmatch(self.value.strip()):
            self._expected("a whole number")
        return int(self.value)

    def flag(self) -> bool:
        if not isinstance(self.value, str) or self.value.lower() not in _FLAGS:
            self._expected("true or false")
        return _FLAGS[self.value.lower()]

    def as_json(self) -> object:
        """For a trait's settings, which can hold anything. Here, types follow YAML 1.2."""
        if isinstance(self.value, dict):
            return {key: node.as_json() for key, node in self.entries().items()}
        if isinstance(self.value, list):
            return [node.as_json() for node in self.items()]
        if self.is_null:
            return None
        if self.plain and self.value.lower() in ("true", "false"):
            return self.flag()
        if self.plain and _WHOLE.fullmatch(self.value):
            return int(self.value)
        if self.plain and _FRACTION.fullmatch(self.value):
            return float(self.value)
        return self.as_written()

    def as_written(self) -> str:
        if not isinstance(self.value, str):
            self._expected('text (put it in quote marks if it has ": " or begins with [ or {)')
        with naming(self.where):
            return limits.check_text("it", self.value, limits.TEXT)

    def _inner(self, node: "Node", step: str) -> "Node":
        return replace(node, path=(self.path + step).removeprefix("."))

    def _expected(self, what: str) -> NoReturn:
        if isinstance(self.value, str):
            found = f'"{self.value[:50]}"' if self.value else "nothing"
        else:
            found = "a list" if isinstance(self.value, list) else "a map"
        self.refuse(f"expected {what}, but found {found}")
