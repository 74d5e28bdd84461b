"""From YAML text to nodes, within limits. The library only parses: it constructs no object."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from scheduling.files.setup.nodes import Node
from scheduling.userfiles import decode
from workflows import limits
from workflows.exceptions import Invalid

_MERGE = "<<"
_TEXT_TAG = "tag:yaml.org,2002:str"


def parse_yaml(data: bytes) -> Node:
    check_setup_size(data)
    text = decode(data)
    try:
        return _Builder(YAML(typ="safe", pure=True).parse(text)).document()
    except MarkedYAMLError as error:
        raise Invalid(_explained(error) + _no_break_space(text)) from error
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Invalid(
            f"line {line} has a control character; remove it, and save as UTF-8"
        ) from None
    except (AssertionError, OverflowError, ValueError) as error:  # of "%YAML 1.9" or "\UFFFFFFFF"
        raise Invalid(f"not valid YAML: {error}") from error


def check_setup_size(data: bytes) -> None:
    if len(data) > limits.SETUP_BYTES:
        raise Invalid(f"it is larger than the limit of {limits.SETUP_BYTES >> 20} MB; split it")


def _explained(error: Any) -> str:
    mark = error.problem_mark or error.context_mark
    text = f"line {mark.line + 1}: not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        text += f", {error.context} at line {error.context_mark.line + 1}"
    if "'\\t'" in text:
        return f"{text}; indent with spaces"
    if "alias" in text:
        return f"{text}; a glob that begins with * needs quote marks"
    return text


def _no_break_space(text: str) -> str:
    """Text that was copied from a web page has them, and they look like spaces."""
    found = re.search(r"(^ *|[:-])\xa0", text, re.MULTILINE)
    if not found:
        return ""
    line = text.count("\n", 0, found.end()) + 1
    return f"; line {line} has a no-break space where YAML needs a plain one"


class _Anchored(NamedTuple):
    """A node, and what each alias of it adds to the file when it is written out."""

    node: Node
    values: int
    characters: int
    depth: int


class _Builder:
    def __init__(self, parsed: Iterator[Any]) -> None:
        self.events = parsed
        self.anchors: dict[str, _Anchored] = {}
        self.values = self.characters = self.deepest = 0

    def document(self) -> Node:
        next(self.events)  # the stream's start
        if not isinstance(next(self.events), events.DocumentStartEvent):
            raise Invalid("it is empty; `tickboard dump` writes one to begin from")
        root = self._node(next(self.events), depth=1)
        next(self.events)  # the document's end
        following = next(self.events)
        if not isinstance(following, events.StreamEndEvent):
            raise Invalid(f"line {_line(following)}: a second document begins; keep to one")
        return root

    def _node(self, event: Any, depth: int) -> Node:
        if isinstance(event, events.AliasEvent):
            return self._alias(event, depth)
        if event.tag not in (None, _TEXT_TAG):
            raise Invalid(
                f'line {_line(event)}: the tag "{event.tag[:50]}" is not read; '
                "text that begins with ! needs quote marks"
            )
        values, characters, deepest = self.values, self.characters, self.deepest
        self.deepest = 0
        self._count(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, events.ScalarEvent):
            node = _scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            node = Node(self._children(depth), _line(event))
        else:
            node = Node(_entries(self._children(depth)), _line(event))
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(
                node, self.values - values, self.characters - characters, self.deepest - depth
            )
        self.deepest = max(self.deepest, deepest)
        return node

    def _children(self, depth: int) -> list[Node]:
        children = []
        for event in self.events:
            if isinstance(event, events.CollectionEndEvent):
                break
            children.append(self._node(event, depth + 1))
        return children

    def _alias(self, event: Any, depth: int) -> Node:
        if event.anchor not in self.anchors:
            raise Invalid(
                f'line {_line(event)}: the alias "*{event.anchor[:50]}" has no anchor before it; '
                "a glob that begins with * needs quote marks"
            )
        anchored = self.anchors[event.anchor]
        self._count(event, anchored.values, anchored.characters, depth + anchored.depth)
        return anchored.node

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > limits.SETUP_DEPTH:
            limit = f"{limits.SETUP_DEPTH} levels of nesting"
        elif self.values > limits.SETUP_VALUES:
            limit = f"{limits.SETUP_VALUES:,} values"
        elif self.characters > limits.FILE_BYTES:
            limit = f"{limits.FILE_BYTES >> 20} MB of text"
        else:
            return
        raise Invalid(
            f"line {_line(event)}: with any aliases written out, it passes the limit of {limit}"
        )


def _scalar(event: Any) -> Node:
    text = event.value
    if event.style == '"':  # JSON spells an emoji as two escapes, which have to be joined
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return Node(text, _line(event), plain=not event.style and event.tag is None)


def _entries(children: list[Node]) -> dict[str, Node]:
    """A value takes its key's line, which is where a reader will look for it."""
    entries: dict[str, Node] = {}
    merges = False
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            key.refuse("a key must be text; a {{placeholder}} at the start needs quote marks")
        name = key.as_written()
        if name in entries:
            key.refuse(f'the key "{name[:50]}" is repeated (first: line {entries[name].line})')
        entries[name] = replace(value, line=key.line)
        if name == _MERGE:
            merges = key.plain  # in quote marks it is a key like any other
    if not merges:
        return entries
    merged = entries.pop(_MERGE)
    sources = merged.value if isinstance(merged.value, list) else [merged]
    for source in sources:
        if not isinstance(source.value, dict):
            merged.refuse(f"{_MERGE} takes the alias of a map, or a list of them")
        entries = source.value | entries
    return entries


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
