"""Replays a project's history, to check what held at every moment and not only at the end."""

import json
from collections import Counter

_DUMP = """
import json
from scheduling.models import Event
print(json.dumps(list(Event.objects.values_list("task__key", "kind", "column", "target"))))
"""


def replay(site, project, *, slots, working=("doing",), limits=None):
    """Check limits, dependencies and files at each move. Returns the count of each event."""
    tasks, standing, counts = site.tasks(project), {}, Counter()
    for key, kind, column, target in json.loads(site.python(_DUMP)):
        counts[key, target or kind] += 1
        if kind == "created":
            standing[key] = column
        if not target:
            continue
        assert standing[key] == column, f"{key} was moved twice from {column}"
        busy = [other for other, place in standing.items() if place in working]
        if target in working and key not in busy:
            assert len(busy) < slots
            assert all(standing[other] == "done" for other in tasks[key]["depends_on"])
            assert not any(set(tasks[other]["files"]) & set(tasks[key]["files"]) for other in busy)
        if limits and target in limits:
            assert list(standing.values()).count(target) < limits[target]
        standing[key] = target
    assert standing == {key: task["column"] for key, task in tasks.items()}
    return counts
