"""An event names its workflow by the key of its time. Flow goes by today's."""

from bisect import bisect_right
from collections import defaultdict

from scheduling.flow.journey import Moment
from workflows.models import Revision


class Renames:
    """Read from the revisions, in one query."""

    def __init__(self) -> None:
        holders = defaultdict(list)
        rows = Revision.objects.order_by("at")
        for key, at, present, deleted in rows.values_list(
            "value__key", "at", "workflow__key", "deleted_key"
        ):
            holders[str(key)].append((at.timestamp(), present or deleted or key))
        # By key: since when each workflow had it, and what that one is called now.
        self._holders = {
            key: had for key, had in holders.items() if any(present != key for _, present in had)
        }

    def __bool__(self) -> bool:
        return bool(self._holders)

    def update(self, moment: Moment) -> Moment:
        holders = self._holders.get(moment.workflow)
        if not holders:
            return moment
        position = bisect_right(holders, moment.at, key=lambda holder: holder[0])
        return moment._replace(workflow=holders[max(position - 1, 0)][1])
