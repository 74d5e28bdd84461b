"""Only `planner/transitions/` may name one of a task's state fields in a write."""

import ast
import re
from pathlib import Path

import pytest

from scheduling.planner.transitions import STATE_FIELDS

ROOT = Path(__file__).parents[2]
NAMES = STATE_FIELDS | {"bound_for"}
WRITING_CALLS = {"update", "update_tasks", "create", "_replace", "dict", "Task"}
NAMING_CALLS = {"setattr", "note_values", "bulk_update"}
# These hold a task's fields in dicts. Elsewhere such a dict is an answer, or a project's config.
OPERATIONS = re.compile(r"scheduling/(planner|tick|tasks|agents|edits/workflows)/")
NOT_A_TASKS_STATE = {
    ("scheduling/agents/unknown_costs.py", "paused"),
    ("scheduling/tick/apply.py", "finished"),  # the selection's copy
    ("workflows/models/selection.py", "finished"),
    ("scheduling/tasks/admission.py", "started"),  # asks the gates about the task as it was
    ("scheduling/tasks/saving.py", "paused"),  # these three say which wake each flag causes
    ("scheduling/tasks/saving.py", "planning"),
    ("scheduling/tasks/saving.py", "awaiting_approval"),
    ("scheduling/tick/apply.py", "awaiting_approval"),  # an event's values
}


def written(source, *, dicts=True):
    names = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)):
                asks = ast.unparse(node.func).endswith("edit._replace")  # a TaskEdit is no task
                if called in WRITING_CALLS and not asks:
                    names += [keyword.arg for keyword in node.keywords]
                if called in NAMING_CALLS:
                    names += [each.value for each in ast.walk(node) if type(each) is ast.Constant]
            case ast.Attribute(ctx=ast.Store()) if dicts or "task" in ast.unparse(node.value):
                names.append(node.attr)
            case ast.Subscript(ctx=ast.Store(), slice=ast.Constant(value=key)) if dicts:
                names.append(key)
            case ast.Dict() if dicts:
                names += [key.value for key in node.keys if isinstance(key, ast.Constant)]
            case ast.Constant(value=str(text)) if "UPDATE workflows_task " in text:
                names += re.findall(r"\w+", text)
    return NAMES.intersection(names)


def test_no_other_module_writes_a_state_field():
    found = set()
    for package in ("config", "scheduling", "workflows"):
        for path in (ROOT / package).rglob("*.py"):
            name = path.relative_to(ROOT).as_posix()
            if "/migrations/" not in name and "/planner/transitions/" not in name:
                fields = written(path.read_text(), dicts=bool(OPERATIONS.match(name)))
                found.update((name, field) for field in fields)
    assert found - NOT_A_TASKS_STATE == set()


@pytest.mark.parametrize(
    "source",
    [
        "tasks.update(paused=True)",
        "task._replace(paused=True)",
        "task.paused = True",
        "fields['paused'] = True",
        "fields |= {'paused': True}",
        "setattr(task, 'paused', True)",
        "cursor.execute('UPDATE workflows_task SET paused = 1')",
    ],
)
def test_each_way_to_write_is_noticed(source):
    assert written(source) == {"paused"}
