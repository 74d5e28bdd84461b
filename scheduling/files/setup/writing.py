"""Plain values as YAML that is easy to read, and that any YAML reader takes the same way.

libyaml's writer cannot indent a list, and those in Python take seconds for a large site.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from workflows.rules import LISTS

# Anything else is quoted, as one version of YAML or another would take it for more than text.
_PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[^\W\d_][^:#'\"]*", re.I)
_ENDS_AN_ITEM = re.compile(r"[,\[\]{}]")
_ESCAPED = re.compile('["\\\\\0-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]')
_SHORT_ESCAPES = dict(
    zip('"\\\0\a\b\t\n\v\f\r\x1b\x85\u2028\u2029', '"\\0abtnvfreNLP', strict=True)
)
_ON_ONE_LINE = ("traits", *LISTS)
_LONGEST_KEY = 1_000  # a longer key must be announced by "?"


def as_yaml(values: dict[str, Any]) -> str:
    """No line is folded, since that makes a noisy diff."""
    return "\n".join(_lines(values, "")) + "\n"


def _lines(values: dict[str, Any], indent: str) -> Iterator[str]:
    inner = indent + "  "
    for key, value in values.items():
        head = f"{indent}{_text(key)}:"
        if isinstance(value, str):
            if _fits_a_block(value):
                yield f"{head} |" if value.endswith("\n") else f"{head} |-"
                yield from (line and inner + line for line in value.splitlines())
            else:
                yield f"{head} {_text(value)}"
        elif not (value and isinstance(value, dict | list)) or key in _ON_ONE_LINE:
            yield f"{head} {_inline(value)}"
        elif isinstance(value, dict):
            yield head
            yield from _lines(value, inner)
        else:
            yield head
            for item in value:
                yield from _item(item, inner)


def _item(value: Any, indent: str) -> list[str]:
    if not (value and isinstance(value, dict)):
        return [f"{indent}- {_inline(value)}"]
    first, *rest = _lines(value, indent + "  ")
    return [f"{indent}- {first.lstrip()}", *rest]


def _inline(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        text = _text(value)
        return f"'{text}'" if text == value and _ENDS_AN_ITEM.search(text) else text
    if isinstance(value, dict):
        pairs = (f"{_inline_key(key)}: {_inline(inner)}" for key, inner in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return repr(value).lower()


def _inline_key(key: str) -> str:
    text = _inline(key)
    return f"? {text} " if len(text) > _LONGEST_KEY else text


@lru_cache(maxsize=256)  # every project has the same keys
def _text(text: str) -> str:
    if text.isprintable() and text == text.strip() and _PLAIN.fullmatch(text):
        return text
    return f'"{_ESCAPED.sub(_escape, text)}"'


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    long = f"x{code:02X}" if code < 256 else f"u{code:04X}"
    return "\\" + _SHORT_ESCAPES.get(match[0], long)


def _fits_a_block(text: str) -> bool:
    """Several lines, with nothing that a block, or an editor that trims lines, would lose."""
    lines = text.removesuffix("\n").split("\n")
    if len(lines) < 2 or not lines[-1] or text[0].isspace():
        return False
    return all(line.replace("\t", "").isprintable() and line == line.rstrip() for line in lines)
