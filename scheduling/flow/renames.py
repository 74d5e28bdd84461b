"""An event names its workflow by the key of its time. Flow goes by today's."""

import hashlib
from bisect import bisect_right
from collections import defaultdict

from scheduling.flow.journey import Moment
from workflows.models import Revision


class Renames:
    """Read from the revisions, in one query."""

    def __init__(self) -> None:
        holders: dict[str, list[tuple[float, str]]] = defaultdict(list)
        rows = Revision.objects.order_by("at")
        for key, at, present, deleted in rows.values_list(
            "value__key", "at", "workflow__key", "deleted_key"
        ):
            had, name = holders[str(key)], present or deleted or key
            if not had or had[-1][1] != name:
                had.append((at.timestamp(), name))
        # By key: since when each workflow had it, and what that one is called now.
        self._holders = {
            key: had for key, had in holders.items() if any(present != key for _, present in had)
        }
        self.digest = hashlib.sha256(repr(sorted(self._holders.items())).encode()).hexdigest()[:16]

    def __bool__(self) -> bool:
        return bool(self._holders)

    def update(self, moment: Moment) -> Moment:
        holders = self._holders.get(moment.workflow)
        if not holders:
            return moment
        position = bisect_right(holders, moment.at, key=lambda holder: holder[0])
        return moment._replace(workflow=holders[max(position - 1, 0)][1])
