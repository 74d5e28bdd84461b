"""What a save of tasks did, or would do."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scheduling.models import Lease
from scheduling.tasks.drafts import Draft, SaveContext
from workflows.lookup import batches


@dataclass(frozen=True)
class Saved:
    """All of it is by task key."""

    created: list[str]
    values: dict[str, dict[str, tuple[str, str]]]  # by field, the old and the new value
    unchanged: list[str]
    left_alone: dict[str, list[str]]  # the fields that a row was too old to change
    reopened: list[str]
    losing_agent: list[str]

    @classmethod
    def of(cls, drafts: Sequence[Draft], context: SaveContext) -> "Saved":
        """Call it before the drafts are written, while their leases are live."""
        old = [draft for draft in drafts if not draft.new]
        ending = [draft.task.pk for draft in old if draft.changes and draft.ends_lease]
        leased: set[int] = set()
        for some in batches(ending):
            leased.update(Lease.held().filter(task__in=some).values_list("task", flat=True))
        values = {draft.task.key: draft.changes for draft in old if draft.changes}
        for key, names in _switched_by_rules(old, context):
            values[key] = values[key] | {"workflow": names}
        return cls(
            created=[draft.task.key for draft in drafts if draft.new],
            values=values,
            unchanged=[draft.task.key for draft in old if not draft.changes],
            left_alone={draft.task.key: draft.left_alone for draft in old if draft.left_alone},
            reopened=[draft.task.key for draft in old if draft.reopens],
            losing_agent=[draft.task.key for draft in old if draft.task.pk in leased],
        )

    @property
    def updated(self) -> dict[str, list[str]]:
        """The fields that changed."""
        return {key: list(fields) for key, fields in self.values.items()}

    @property
    def digest(self) -> str:
        """The same for a preview and its confirmation, if they would change the same things."""
        effects = (self.created, self.values, self.losing_agent)
        return hashlib.sha256(repr(effects).encode()).hexdigest()


def _switched_by_rules(
    drafts: Sequence[Draft], context: SaveContext
) -> Iterator[tuple[str, tuple[str, str]]]:
    """The tasks to which the rules will give another workflow, with the old and the new one."""
    tasks = [
        draft.task
        for draft in drafts
        if draft.concerns_rules and "workflow" not in draft.changes and not draft.task.finished
    ]
    if not tasks or not context.rules.rules:
        return
    context.cache.prime(tasks)
    for task in tasks:
        current = context.cache.selection(task.pk)
        wanted = context.rules.after_change(task, current)
        if wanted != current:
            yield task.key, (context.names.of(current), context.names.of(wanted))
