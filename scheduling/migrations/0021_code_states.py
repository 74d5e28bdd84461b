import json
from hashlib import blake2b
from typing import Any

from django.db import migrations
from django.db.models import Q

_LISTS = ("labels", "not_labels", "priorities", "files", "except_files", "only_files", "needs")


def note_code_states(apps: Any, schema_editor: Any) -> None:
    """Each update narrows the one before it."""
    tasks = apps.get_model("workflows", "Task").objects
    branches = apps.get_model("scheduling", "Branch").objects.exclude(commit="")
    steps = apps.get_model("workflows", "Step").objects.filter(action__in=["merge", "pull-request"])
    merging = steps.filter(Q(optional=False) | Q(default_on=True)).values("workflow")
    for state, some in (
        ("built", branches),
        ("unmerged", branches.filter(task__column__workflow__in=merging)),
        ("merged", branches.filter(merged=True)),
        ("empty", branches.filter(files=[], diff="", base__gt="")),
    ):
        tasks.filter(pk__in=some.values("task")).update(code_state=state)
    # A task that asks for the review that a report would have shed goes on waiting for it.
    tasks.filter(approval_asked=True).exclude(owed_review="").update(approval_asked=False)


def name_requirements(apps: Any, schema_editor: Any) -> None:
    """A task knew a requirement by a digest of its rule, and now by its list and name."""
    rules = apps.get_model("workflows", "Rule").objects.filter(workflow=None)
    of_the_site = {_mark(rule) for rule in rules.filter(project=None)}
    tasks = apps.get_model("workflows", "Task").objects.exclude(required="")
    for old in list(tasks.order_by().values_list("required", flat=True).distinct()):
        new = [
            [name, approval, steps, needs, mark in of_the_site, any(kept), "", False]
            for name, approval, steps, needs, mark, *kept in json.loads(old)
        ]
        tasks.filter(required=old).update(required=json.dumps(new))


def _mark(rule: Any) -> str:
    steps = rule.step_ids if isinstance(rule.step_ids, list) else []
    lists = {name: list(filter(None, getattr(rule, name).splitlines())) for name in _LISTS}
    given = {name: lines for name, lines in lists.items() if lines}
    facts = json.dumps([True, rule.name, rule.approval, steps, given], sort_keys=True)
    return blake2b(facts.encode(), digest_size=6).hexdigest()


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0020_forecasts"), ("workflows", "0023_waivers")]

    operations = [migrations.RunPython(note_code_states), migrations.RunPython(name_requirements)]
