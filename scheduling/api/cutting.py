"""Keeps an answer's size in bounds, however much agents and people have written."""

from collections.abc import Iterator, Sequence

from scheduling.readers.explain import Json

BUDGET = 1_000_000  # characters of long text in one answer
SHORTEST_CUT = 500
MARK = "\n[cut; ask with ?whole=true]"


def cut_tasks(tasks: Sequence[Json]) -> None:
    """Cut the longest texts of a page of tasks, and name their fields under each task's `cut`."""
    fields = ("description", "last_error", "question")
    texts = [task.get(field, "") for task in tasks for field in fields]
    longest = _longest_allowed([len(text) for text in texts], BUDGET)
    for task in tasks:
        task["cut"] = [field for field in fields if len(task.get(field, "")) > longest]
        for field in task["cut"]:
            task[field] = task[field][:longest] + MARK


def cut_reports(task: Json) -> None:
    """Cut a task's older outputs and notes. The latest from each column stays whole if it fits."""
    budget, older = BUDGET, []
    for field, entry, is_latest in _newest_first(task):
        if is_latest and len(entry["text"]) <= budget:
            budget -= len(entry["text"])
        else:
            older.append((field, entry))
    longest = _longest_allowed([len(entry["text"]) for _, entry in older], budget)
    cut = set()
    for field, entry in older:
        if len(entry["text"]) > longest:
            entry["text"] = entry["text"][:longest] + MARK
            cut.add(field)
    task["cut"] = sorted(cut)


def _newest_first(task: Json) -> Iterator[tuple[str, Json, bool]]:
    entries = [(field, entry) for field in ("outputs", "notes") for entry in task[field]]
    seen = set()
    for field, entry in sorted(entries, key=lambda pair: pair[1]["at"], reverse=True):
        yield field, entry, (field, entry["column"]) not in seen
        seen.add((field, entry["column"]))


def _longest_allowed(lengths: list[int], budget: int) -> int:
    """The length at which to cut texts so that they fit. Short ones leave room for the others."""
    for done, length in enumerate(sorted(lengths)):
        share = budget // (len(lengths) - done)
        if length > share:
            return max(share, SHORTEST_CUT)
        budget -= length
    return max(lengths, default=0)
