"""Finding tasks by a label, or by words of their keys, titles, labels and files, in any case."""

import re

from django.db.models import Func, QuerySet, TextField, Value
from django.db.models.functions import Concat, Upper
from django.db.models.lookups import IContains, Regex

from workflows import limits
from workflows.exceptions import Invalid
from workflows.models import Task

MAX_WORDS = 20

_TERM = re.compile(r"""["'“‘]([^"“”]+?)["'”’](?!\S)|(\S+)""")  # noqa: RUF001


class _Searched(Func):
    """On PostgreSQL, the index `task_search` holds this very expression, in upper case."""

    template = "(%(expressions)s)"
    arg_joiner = " || ' ' || "

    def __init__(self) -> None:
        super().__init__("key", "title", "labels", "files", output_field=TextField())


def matching(tasks: QuerySet[Task], text: str) -> QuerySet[Task]:
    """The tasks in which every word or quoted phrase of the text occurs, or raise Invalid."""
    terms = _TERM.findall(" ".join(_words(text)))
    words = [phrase.strip() or word.removeprefix("./") or word for phrase, word in terms]
    if len(words) > MAX_WORDS:
        raise Invalid(f"a search takes at most {MAX_WORDS} words")
    return _with_words(tasks, words)


def labelled(tasks: QuerySet[Task], label: str) -> QuerySet[Task]:
    words = _words(label)
    line_end = Value("\n")
    lines = Concat(line_end, "labels", line_end, output_field=TextField())
    # The words narrow it through the index. The whole line decides.
    return _containing(_with_words(tasks, words[:MAX_WORDS]), lines, f"\n{' '.join(words)}\n")


def _words(text: str) -> list[str]:
    if len(text) > limits.SEARCH:
        raise Invalid(f"a search takes at most {limits.SEARCH} characters")
    return text.replace("\0", " ").split()


def _with_words(tasks: QuerySet[Task], words: list[str]) -> QuerySet[Task]:
    for word in words:
        tasks = _containing(tasks, _Searched(), word)
    return tasks


def _containing(tasks: QuerySet[Task], field: Func, text: str) -> QuerySet[Task]:
    if all(each.isascii() or each.lower() == each.upper() for each in text):
        return tasks.filter(IContains(field, text))
    # SQLite, and PostgreSQL in the C locale, know the cases of ASCII letters alone.
    return tasks.filter(Regex(Upper(field), "".join(map(_any_case, text))))


def _any_case(character: str) -> str:
    if character.isascii():
        return re.escape(character.upper())
    cases = {character, character.lower(), character.upper()}
    return "[" + "".join(sorted(case for case in cases if len(case) == 1)) + "]"
