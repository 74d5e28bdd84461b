"""One file's patch as table rows, with line numbers, syntax colours and changed words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from html import escape
from itertools import accumulate, groupby, pairwise
from pathlib import PurePosixPath

from django.utils.safestring import SafeString, mark_safe
from pygments import lexers, token
from pygments.lexer import Lexer

from scheduling.patches import Patch, PatchLine

# Lexers and the comparison of words are slow on long texts, which are then shown plain.
MAX_COLOURED = 150_000  # characters of a patch
MAX_LINE = 500

Piece = tuple[str, str]  # a CSS class, and text
Span = tuple[int, int]

_ROWS = {"+": "add", "-": "del", " ": "same", "@": "hunk", "": "remark"}
_COLOURS = {
    token.Comment: "c",
    token.Keyword: "k",
    token.Operator.Word: "k",
    token.String: "s",
    token.Number: "n",
    token.Name.Builtin: "n",
    token.Name.Attribute: "n",
    token.Name.Function: "f",
    token.Name.Class: "f",
    token.Name.Decorator: "f",
    token.Name.Tag: "t",
    token.Generic.Heading: "n",
    token.Generic.Subheading: "n",
}
_WORD = re.compile(r"\w+|\s+|.")
_NOT_PLAIN = re.compile(r"[^\t -~]")
# Letters and marks that are drawn as nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def visible(text: str) -> SafeString:
    """As HTML, with each invisible or direction-changing character shown by its number."""
    return mark_safe(_NOT_PLAIN.sub(_reveal, escape(text)))


def _reveal(match: re.Match[str]) -> str:
    character = match[0]
    if unicodedata.category(character)[0] in "CZ" or _BLANK.match(character):
        return f'<span class="unseen" data-code="U+{ord(character):04X}">&#xFFFD;</span>'
    return character


def rows(patch: Patch) -> SafeString:
    """Not a template, which would take ten times as long."""
    lines = list(patch.lines())
    code = [line for line in lines if line.sign in ("+", "-", " ")]
    if all(line.text.endswith("\r") for line in code):  # else the line ends are part of the change
        lines = [line._replace(text=line.text.removesuffix("\r")) for line in lines]
    pieces: dict[int, list[Piece]] = {}
    marks: dict[int, list[Span]] = {}
    if len(patch.text) <= MAX_COLOURED:
        pieces = _coloured(lines, _lexer(PurePosixPath(patch.path).name))
        marks = dict(_changed_words(lines))
    html = []
    for index, line in enumerate(lines):
        cell = _cell(pieces.get(index) or [("", line.text)], marks.get(index, []))
        html.append(
            f'<tr class="{_ROWS[line.sign]}"><td data-n="{line.old or ""}"></td>'
            f'<td data-n="{line.new or ""}"></td><td>{cell}</td></tr>'
        )
    return mark_safe("".join(html))


@lru_cache(maxsize=1_000)
def _lexer(name: str) -> Lexer | None:
    found = lexers.find_lexer_class_for_filename(name)
    return found() if found else None


def _coloured(lines: Sequence[PatchLine], lexer: Lexer | None) -> dict[int, list[Piece]]:
    """Each side of a hunk is read as one text, since a string or a comment can span lines."""
    pieces: dict[int, list[Piece]] = {}
    starts = [index for index, line in enumerate(lines) if line.sign == "@"]
    for start, end in pairwise([*starts, len(lines)]):
        short = [index for index in range(start, end) if len(lines[index].text) <= MAX_LINE]
        for sign in "-+":
            side = [index for index in short if lines[index].sign in (sign, " ")]
            if lexer and any(lines[index].sign == sign for index in side):
                lexed = _lex(lexer, "".join(f"{lines[index].text}\n" for index in side))
                pieces.update(zip(side, lexed, strict=False))
    # A lexer that drops or changes a character must not change what is reviewed.
    return {i: line for i, line in pieces.items() if "".join(t for _, t in line) == lines[i].text}


def _lex(lexer: Lexer, text: str) -> list[list[Piece]]:
    lexed: list[list[Piece]] = [[]]
    for _, kind, value in lexer.get_tokens_unprocessed(text):
        first, *rest = value.split("\n")
        lexed[-1].append((_colour(kind), first))
        lexed += [[(_colour(kind), each)] for each in rest]
    return lexed


@lru_cache(maxsize=1_000)
def _colour(kind: tuple[str, ...]) -> str:
    return next((name for family, name in _COLOURS.items() if kind[: len(family)] == family), "")


def _changed_words(lines: Sequence[PatchLine]) -> Iterator[tuple[int, list[Span]]]:
    """Each removed line is compared with the next added line that resembles it."""
    runs = [list(run) for _, run in groupby(range(len(lines)), lambda index: lines[index].sign)]
    for removed, added in pairwise(runs):
        if (lines[removed[0]].sign, lines[added[0]].sign) != ("-", "+"):
            continue
        unpaired = 0
        for old in removed:
            for new in added[unpaired : unpaired + 3]:
                if spans := _differences(lines[old].text, lines[new].text):
                    yield from zip((old, new), spans, strict=True)
                    unpaired = new - added[0] + 1
                    break


def _differences(old: str, new: str) -> tuple[list[Span], list[Span]] | None:
    """None if they have too little in common."""
    if max(len(old), len(new)) > MAX_LINE:
        return None
    before, after = _WORD.findall(old), _WORD.findall(new)
    matcher = SequenceMatcher(str.isspace, before, after)
    if matcher.quick_ratio() < 0.5 or matcher.ratio() < 0.5:
        return None
    left, right = ([0, *accumulate(map(len, words))] for words in (before, after))
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    return (
        [(left[start], left[end]) for _, start, end, _, _ in edits],
        [(right[start], right[end]) for _, _, _, start, end in edits],
    )


def _cell(pieces: Sequence[Piece], marks: Sequence[Span]) -> str:
    if marks:
        colours = [colour for colour, text in pieces for _ in text]
        for start, end in marks:
            colours[start:end] = [f"{colour} word" for colour in colours[start:end]]
        pieces = list(zip(colours, "".join(text for _, text in pieces), strict=True))
    html = []
    for colour, run in groupby(pieces, lambda piece: piece[0]):
        text = visible("".join(text for _, text in run))
        html.append(f'<span class="{colour}">{text}</span>' if colour else text)
    return "".join(html)
