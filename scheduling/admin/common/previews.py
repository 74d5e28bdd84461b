"""The planner's moves, arranged for a person to read."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest

from scheduling.edits import Preview
from scheduling.edits.base import Override
from scheduling.edits.differences import Difference
from scheduling.edits.effects import Effect, Impact
from scheduling.edits.previewing import task_titles
from scheduling.planner.moves import Move
from scheduling.texts import first_few, task_named
from workflows.definition import locate
from workflows.selection import SelectionCache

PAGE_SIZE = 50
MAX_GROUPS = 8
MAX_NAMED = 12

_TONES = {
    Impact.LOSES_AGENT: "bad",
    Impact.REDONE: "bad",
    Impact.SKIPS_REVIEW: "bad",
    Impact.FINISHES: "warn",
    Impact.LOSES_STEPS: "warn",
    Impact.PLANNING_ENDS: "warn",
    Impact.UNCLAIMABLE: "warn",
    Impact.STARTS: "busy",
}


def context(request: HttpRequest, preview: Preview) -> dict[str, Any]:
    """For `scheduling/pending.html`, as `preview`. The page of tasks is the one asked for."""
    paginator = Paginator(preview.gravest_first(), PAGE_SIZE)
    page = paginator.get_page(request.POST.get("preview_page"))
    several = len(preview.projects) > 1
    by_impact = preview.by_impact()
    moving = by_impact.pop(Impact.MOVES, [])
    titles = task_titles(list(page))
    return {
        "fingerprint": str(preview.fingerprint),
        "alike": _alike(preview),
        "leaving": _with_projects(preview.leaving),
        "returning": _with_projects(preview.returning),
        "consequences": preview.consequences,
        "caveats": preview.notes,
        "passed_over": len(preview.passed_over),
        "passed_over_tasks": _named(preview.passed_over, len(preview.planned) > 1),
        "count": len(preview.effects),
        "projects": preview.projects,
        "routes": _grouped(moving, lambda effect: (effect.origin.keys, _end(effect)), several),
        "impacts": [_section(impact, effects, several) for impact, effects in by_impact.items()],
        "page": page,
        "page_numbers": list(paginator.get_elided_page_range(page.number)),
        "turned": "preview_page" in request.POST,
        "rows": [
            (
                effect,
                titles.get(effect.task_id),
                [(_TONES.get(impact, ""), words) for impact, words in effect.notable()],
            )
            for effect in page
        ],
    }


def _alike(preview: Preview) -> list[tuple[tuple[Difference, ...], list[str]]]:
    """Things that change in the same way are listed together."""
    keys = defaultdict(list)
    for subject, differences in preview.differences.items():
        if differences:
            keys[tuple(differences)].append(subject.key)
    return list(keys.items())


def _with_projects(overrides: Sequence[Override]) -> list[tuple[str, list[str]]]:
    projects = defaultdict(list)
    for project, what in overrides:
        projects[what].append(project)
    return list(projects.items())


def _end(effect: Effect) -> object:
    return effect.target and effect.target.keys


def _section(impact: Impact, effects: list[Effect], several: bool) -> dict[str, Any]:
    return {
        "count": len(effects),
        "words": impact.said_of(effects),
        "tone": _TONES.get(impact, ""),
        **_grouped(effects, lambda effect: _detail(impact, effect), several),
    }


def _detail(impact: Impact, effect: Effect) -> str:
    if impact is Impact.RESELECTED:
        return f"{effect.old} → {effect.new}"
    if impact is Impact.LOSES_STEPS:
        return ", ".join(effect.lost_steps)
    if impact in (Impact.WAITS, Impact.QUEUES, Impact.HELD_BACK):
        return effect.waits
    return ""


def _grouped(
    effects: list[Effect], label: Callable[[Effect], object], several: bool
) -> dict[str, Any]:
    """The largest groups, each with its first few tasks. The table below names all the rest."""
    grouped = defaultdict(list)
    for effect in effects:
        grouped[label(effect)].append(effect)
    largest = sorted(grouped.items(), key=lambda group: -len(group[1]))[:MAX_GROUPS]
    groups = [
        {"label": text, "count": len(alike), "first": alike[0], "tasks": _named(alike, several)}
        for text, alike in largest
    ]
    return {"groups": groups, "others": len(effects) - sum(len(alike) for _, alike in largest)}


def _named(effects: list[Effect], with_project: bool) -> str:
    if with_project:
        return first_few([f"{task_named(e.key)} ({e.project})" for e in effects], MAX_NAMED)
    return first_few([task_named(effect.key) for effect in effects], MAX_NAMED)


def routes(moves: Sequence[Move]) -> list[dict[str, Any]]:
    """The tasks, grouped by where each stands and where its last move leaves it."""
    first = {move.task.key: move.origin.id for move in reversed(moves)}
    last = {move.task.key: move.target.id for move in moves}
    grouped = defaultdict(list)
    for key, target in last.items():
        grouped[first[key], target].append(key)
    workflows = SelectionCache().workflows()
    return [
        {"ends": [locate(workflows, column_id) for column_id in ends], "tasks": keys}
        for ends, keys in grouped.items()
    ]
