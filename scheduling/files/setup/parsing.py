"""From YAML text to plain strings, lists and maps, with the line of each, within limits.

YAML's own guess at a type is never taken, so that the labels `on` and `1.10` stay text.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import yaml
from yaml import MappingNode, ScalarNode, SequenceNode
from yaml.reader import Reader

from scheduling.userfiles import decode
from workflows import limits
from workflows.exceptions import Invalid, naming

Path = tuple[str | int, ...]  # the keys and positions that lead to a value

_MERGE = "<<"
_TEXT_TAG = "tag:yaml.org,2002:str"
_HALF_AN_EMOJI = re.compile(r"\\u[dD][89a-fA-F]")  # as JSON spells it, which libyaml refuses
_HINTS = {"\t": "indent with spaces", "*": "a glob that begins with * needs quote marks"}


class Unquoted(str):
    """Text without quote marks, which its place may read as null."""


class Document:
    def __init__(self, data: bytes) -> None:
        """Or raise Invalid."""
        self._lines: dict[Path, int] = {}
        self._values = self._characters = 0
        root = _compose(data)
        self.value = self._walk(root, (), root)

    def where(self, path: Sequence[str | int]) -> str:
        """Such as "line 14, projects.shop.rules[2]"."""
        path = tuple(path)
        while path not in self._lines:
            path = path[:-1]
        steps = [f"[{step + 1}]" if isinstance(step, int) else f".{step[:50]}" for step in path]
        return f"line {self._lines[path]}, {''.join(steps).removeprefix('.')}".removesuffix(", ")

    def _walk(self, node: Any, path: Path, marker: Any) -> Any:
        """A map's value takes the line of its key, the `marker`, where a reader will look."""
        self._lines[path] = marker.start_mark.line + 1
        self._count(node, len(path) + 1)
        if isinstance(node, SequenceNode):
            return [self._walk(item, (*path, n), item) for n, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            entries = self._entries(node, len(path) + 1).items()
            return {name: self._walk(value, (*path, name), key) for name, (key, value) in entries}
        try:
            return _text(node)
        except Invalid:
            with naming(self.where(path)):
                raise

    def _entries(self, node: Any, depth: int) -> dict[str, tuple[Any, Any]]:
        """By name, the nodes of each key and its value, with those that `<<` brings in."""
        entries: dict[str, tuple[Any, Any]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, ScalarNode):
                _refuse(key, "a key must be text; a {{placeholder}} at the start needs quote marks")
            try:
                name = str(_text(key))
            except Invalid as error:
                _refuse(key, str(error))
            if name in entries:
                first = entries[name][0].start_mark.line + 1
                _refuse(key, f'the key "{name[:50]}" is repeated (first: line {first})')
            entries[name] = (key, value)
        if _MERGE not in entries or entries[_MERGE][0].style:  # in quote marks it is a plain key
            return entries
        key, merged = entries.pop(_MERGE)
        for source in merged.value if isinstance(merged, SequenceNode) else [merged]:
            self._count(source, depth)
            if not isinstance(source, MappingNode):
                _refuse(key, f"{_MERGE} takes the alias of a map, or a list of them")
            for name, entry in self._entries(source, depth + 1).items():
                entries.setdefault(name, entry)
        return entries

    def _count(self, node: Any, depth: int) -> None:
        self._values += 1
        if isinstance(node, ScalarNode):
            self._characters += len(node.value)
        _check_limits(node, depth, self._values, self._characters)


class _Composer:
    """Makes nodes of the parser's events. It refuses tags and too much input as it meets them."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Any] = {}
        self._values = 0

    def document(self) -> Any:
        """None if there is none."""
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if root:
                    _refuse(event, "a second document begins; keep to one")
                root = self._node(next(self._events), 1)
        return root

    def _node(self, event: Any, depth: int) -> Any:
        self._values += 1
        _check_limits(event, depth, self._values, 0)
        mark = event.start_mark
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                problem = f"found undefined alias {event.anchor!r}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
            return self._anchors[event.anchor]
        if event.tag not in (None, _TEXT_TAG):
            cause = "is not read; text that begins with ! needs quote marks"
            _refuse(event, f'the tag "{event.tag[:50]}" {cause}')
        node: Any
        if isinstance(event, yaml.ScalarEvent):
            style = event.style or (event.tag and "'")
            node = ScalarNode("", event.value, mark, None, style)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = SequenceNode("", [], mark)
        else:
            node = MappingNode("", [], mark)
        if event.anchor:
            self._anchors[event.anchor] = node
        if not isinstance(node, ScalarNode):
            self._fill(node, depth + 1)
        return node

    def _fill(self, node: Any, depth: int) -> None:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            item = self._node(event, depth)
            if isinstance(node, MappingNode):
                item = item, self._node(next(self._events), depth)
            node.value.append(item)


def check_setup_size(data: bytes) -> None:
    if len(data) > limits.SETUP_BYTES:
        raise Invalid(f"it is larger than the limit of {limits.SETUP_BYTES >> 20} MB; split it")


def _compose(data: bytes) -> Any:
    """The library only parses: it constructs no object."""
    check_setup_size(data)
    text = decode(data)
    if control := Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise Invalid(f"line {line} has a control character; remove it, and save as UTF-8")
    loader = yaml.BaseLoader if _HALF_AN_EMOJI.search(text) else yaml.CBaseLoader
    try:
        root = _Composer(yaml.parse(text, loader)).document()
    except yaml.MarkedYAMLError as error:
        raise Invalid(_explained(error, text) + _no_break_space(text)) from error
    except (OverflowError, ValueError) as error:  # of "\UFFFFFFFF"
        raise Invalid(f"not valid YAML: {error}") from error
    if root is None:
        raise Invalid("it is empty; `tickboard dump` writes one to begin from")
    return root


def _text(node: Any) -> str:
    text = node.value
    if node.style == '"':  # JSON spells an emoji as two escapes, which have to be joined
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    text = limits.check_text("it", text, limits.TEXT)
    return text if node.style else Unquoted(text)


def _check_limits(node: Any, depth: int, values: int, characters: int) -> None:
    if depth > limits.SETUP_DEPTH:
        limit = f"{limits.SETUP_DEPTH} levels of nesting"
    elif values > limits.SETUP_VALUES:
        limit = f"{limits.SETUP_VALUES:,} values"
    elif characters > limits.FILE_BYTES:
        limit = f"{limits.FILE_BYTES >> 20} MB of text"
    else:
        return
    _refuse(node, f"with any aliases written out, it passes the limit of {limit}")


def _refuse(node: Any, cause: str) -> NoReturn:
    raise Invalid(f"line {node.start_mark.line + 1}: {cause}")


def _explained(error: Any, source: str) -> str:
    mark = error.problem_mark or error.context_mark
    if "nesting depth" in error.problem:  # libyaml looks ahead, and so meets its own limit first
        return (
            f"line {mark.line + 1}: it passes the limit of {limits.SETUP_DEPTH} levels of nesting"
        )
    text = f"line {mark.line + 1}: not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        text += f", {error.context} at line {error.context_mark.line + 1}"
    for each in filter(None, (error.problem_mark, error.context_mark)):
        hint = _HINTS.get(source[each.index : each.index + 1])
        if hint:
            return f"{text}; {hint}"
    return text


def _no_break_space(text: str) -> str:
    """Text that was copied from a web page has them, and they look like spaces."""
    found = re.search(r"(^ *|[:-])\xa0", text, re.MULTILINE)
    if not found:
        return ""
    line = text.count("\n", 0, found.end()) + 1
    return f"; line {line} has a no-break space where YAML needs a plain one"
