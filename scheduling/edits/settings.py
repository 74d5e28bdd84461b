"""Setting a project's own limits and prompts. The caller holds the project's lock."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scheduling.edits.differences import Difference
from workflows import limits
from workflows.exceptions import Invalid
from workflows.models import Column, ColumnLimit, PromptOverride, Step
from workflows.titles import titles


class Done(NamedTuple):
    """One setting that an edit changes: in a phrase for the summary, and with its values."""

    phrase: str
    difference: Difference


def limit_changes(config_id: int, wanted: Mapping[int, int | None]) -> Iterator[Done]:
    """What `write_limits` would change, or raise Invalid."""
    if not wanted:
        return
    current = dict(ColumnLimit.objects.filter(config=config_id).values_list("column", "limit"))
    changed = [pk for pk, limit in wanted.items() if limit != current.get(pk)]
    names = titles()
    for column in Column.objects.filter(pk__in=changed):
        what = f"the limit of {column.name} in {names[column.workflow_id]}"
        limit = wanted[column.pk]
        difference = Difference(what, str(current.get(column.pk, "")), str(limit or ""))
        if limit is None:
            yield Done(f"reset {what}", difference)
        elif column.spec().active:
            yield Done(f"set {what} to {limits.check_count(what, limit)}", difference)
        else:
            raise Invalid(f'"{column.name}" is no working or review column, so it has no limit')


def prompt_changes(config_id: int, wanted: Mapping[int, str]) -> Iterator[Done]:
    """What `write_prompts` would change, or raise Invalid."""
    if not wanted:
        return
    current = dict(PromptOverride.objects.filter(config=config_id).values_list("step", "text"))
    changed = [pk for pk, text in wanted.items() if text.strip() != current.get(pk, "").strip()]
    names = titles()
    for step in Step.objects.filter(pk__in=changed).defer("prompt"):
        what = f"the prompt of {step} in {names[step.workflow_id]}"
        text = limits.check_text(what, wanted[step.pk], limits.TEXT)
        verb = "overrode" if text.strip() else "reset"
        yield Done(f"{verb} {what}", Difference(what, current.get(step.pk, ""), text))


def write_limits(config_id: int, wanted: Mapping[int, int | None]) -> None:
    overrides = ColumnLimit.objects.filter(config=config_id)
    for pk in Column.objects.filter(pk__in=wanted).values_list("id", flat=True):
        if wanted[pk] is None:
            overrides.filter(column=pk).delete()
        else:
            fields = {"limit": wanted[pk]}
            overrides.update_or_create(config_id=config_id, column_id=pk, defaults=fields)


def write_prompts(config_id: int, wanted: Mapping[int, str]) -> None:
    overrides = PromptOverride.objects.filter(config=config_id)
    for pk in Step.objects.filter(pk__in=wanted).values_list("id", flat=True):
        if wanted[pk].strip():
            fields = {"text": wanted[pk]}
            overrides.update_or_create(config_id=config_id, step_id=pk, defaults=fields)
        else:
            overrides.filter(step=pk).delete()


def limits_by_key(config_id: int, wanted: Mapping[str, Mapping[str, int]]) -> dict[int, int | None]:
    """The `column_limits` of an edit that leaves exactly these, by workflow and column."""
    stored = ColumnLimit.objects.filter(config=config_id).values_list("column", flat=True)
    found: dict[int, int | None] = dict.fromkeys(stored)
    for workflow, its_limits in wanted.items():
        ids = dict(Column.objects.filter(workflow__key=workflow).values_list("key", "id"))
        for key, limit in its_limits.items():
            found[_id_of("column", key, ids, workflow)] = limit
    return found


def prompts_by_key(config_id: int, wanted: Mapping[str, Mapping[str, str]]) -> dict[int, str]:
    """The `prompts` of an edit that leaves exactly these, by workflow and step."""
    stored = PromptOverride.objects.filter(config=config_id).values_list("step", flat=True)
    found = dict.fromkeys(stored, "")
    for workflow, its_prompts in wanted.items():
        ids = dict(Step.objects.filter(workflow__key=workflow).values_list("key", "id"))
        for key, text in its_prompts.items():
            found[_id_of("step", key, ids, workflow)] = text
    return found


def _id_of(noun: str, key: str, ids: Mapping[str, int], workflow: str) -> int:
    if key not in ids:
        has = ", ".join(ids) or "none"
        raise Invalid(f'no {noun} "{key}" in workflow "{workflow}" (it has: {has})')
    return ids[key]
