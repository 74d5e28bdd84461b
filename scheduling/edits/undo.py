"""Taking changes back. Each kind of edit has a function that works out its own inverse."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Q, TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone

from scheduling.edits import budgets, configs, rules, selections
from scheduling.edits.base import Batch, Edit, EditScope, Inverse, Proposal
from scheduling.edits.workflows import inverses
from scheduling.edits.workflows.saving import scope_of
from workflows.exceptions import Conflict
from workflows.models import Change, Workflow

UNDOABLE = Q(undo__isnull=False, undone_at=None)

# Each takes the changes of one thing, newest first, and raises Conflict if it can restore nothing.
# They are asked in this order, as what a later one restores may need what an earlier one has.
_INVERSES: dict[str, Callable[[Sequence[Change], Proposal], Inverse]] = {
    Change.Subject.WORKFLOW: inverses.inverse,
    Change.Subject.CONFIG: configs.inverse,
    Change.Subject.BUDGET: budgets.inverse,
    Change.Subject.RULES: rules.inverse,
    Change.Subject.SELECTION: selections.inverse,
}


def inverse(*changes: Change) -> "Undo":
    """The edit that takes these back, as far as nobody has changed the same things again."""
    return Undo(change_ids=sorted(change.pk for change in changes))


@dataclass
class Undo(Batch):
    change_ids: Sequence[int] = ()

    def scope(self) -> EditScope:
        scopes = []
        for (subject, thing), changes in self._by_thing().items():
            if subject == Change.Subject.WORKFLOW:
                scopes.append(scope_of(list(Workflow.objects.filter(key=thing).only("id"))))
            elif changes[0].project_id:
                reserved = any(change.reserved for change in changes)
                scopes.append(EditScope(frozenset([changes[0].project_id]), reserved=reserved))
            else:
                scopes.append(EditScope(site=True))
        return EditScope.joining(scopes)

    def parts(self, proposal: Proposal) -> Iterator[Edit]:
        self._taken_back: list[int] = []
        self.notes = proposal.notes
        refusals = []
        for (subject, _), changes in self._by_thing().items():
            try:
                edit, taken_back = _INVERSES[subject](changes, proposal)
            except Conflict as refusal:
                refusals.append(refusal)
            else:
                self._taken_back += [change.pk for change in taken_back]
                since = [proposal.choices.undoes_since, *(change.at for change in taken_back)]
                proposal.choices.undoes_since = min(filter(None, since))
                yield edit
        if not self._taken_back:
            raise refusals[0] if refusals else Conflict("this change has already been undone")
        proposal.notes += [f"Left alone: {refusal}." for refusal in refusals]

    def write(self, actor: str) -> list[Change]:
        Change.objects.filter(pk__in=self._taken_back).update(undone_at=timezone.now())
        made = super().write(actor)
        undos = Change.objects.filter(pk__in=[change.pk for change in made])
        undos.update(
            is_undo=True, summary=Concat(Value("undo: "), "summary", output_field=TextField())
        )
        return list(undos.order_by("id"))

    def _by_thing(self) -> dict[tuple[str, object], list[Change]]:
        changes = Change.objects.filter(UNDOABLE, pk__in=self.change_ids).select_related("project")
        grouped: dict[tuple[str, object], list[Change]] = defaultdict(list)
        for change in sorted(changes, key=lambda change: list(_INVERSES).index(change.subject)):
            if change.subject == Change.Subject.WORKFLOW:
                grouped[change.subject, inverses.present_key(change)].append(change)
            else:
                grouped[change.subject, change.project_id].append(change)
        return grouped
