"""Columns of text for a terminal. rich's own table takes 13 seconds for 30,000 rows."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

GAP = "   "

Cell = tuple[str, str]  # its text, and its style in rich's words


def table_lines(rows: Sequence[Sequence[Cell]], width: int) -> Iterator[str]:
    """The first row has the headings. The widest columns are folded until the table fits."""
    widths = [
        max(map(_widest_line, {text for text, _ in column})) for column in zip(*rows, strict=True)
    ]
    room = max(len(widths), width - len(GAP) * (len(widths) - 1))
    widths = [min(each, room) for each in widths]
    while sum(widths) > room:
        widths[widths.index(max(widths))] -= 1
    blanks = [" " * each for each in widths]
    for number, row in enumerate(rows):
        cells = list(map(_lines, row, widths))
        for line in zip_longest(*cells):
            yield GAP.join(
                [part or blank for part, blank in zip(line, blanks, strict=True)]
            ).rstrip()
        if number == 0:
            yield "─" * len(GAP.join(blanks))


def _width(line: str) -> int:
    return len(line) if line.isascii() else cell_len(line)


def _widest_line(text: str) -> int:
    return max(map(_width, text.expandtabs().split("\n")))


@lru_cache(maxsize=1_000)  # most cells of a long table are like those above them
def _lines(cell: Cell, width: int) -> list[str]:
    text, style = cell
    lines = [part for line in text.expandtabs().split("\n") for part in _folded(line, width)]
    return [_styled(line, style) + " " * (width - _width(line)) for line in lines]


def _folded(line: str, width: int) -> list[str]:
    if _width(line) <= width:
        return [line]
    lines = [""]
    for word in re.findall(r"\s*\S+", line):
        if _width(lines[-1] + word) <= width:
            lines[-1] += word
        else:
            lines += chop_cells(word.lstrip(), width)
    return lines if lines[0] else lines[1:] or [""]


def _styled(text: str, style: str) -> str:
    if not style:
        return text
    from rich.style import Style  # here, as only a terminal needs it

    return Style.parse(style).render(text)
