"""An edit of workflows as a value, so that what was previewed is what is then made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from scheduling.edits.workflows import revisions
from scheduling.edits.workflows.saving import delete_workflows, save_workflow
from workflows.definition import WorkflowSpec
from workflows.models import Workflow


@dataclass(frozen=True)
class Save:
    """The arguments of `save_workflow`. `replacing` is at the version that its author saw."""

    spec: WorkflowSpec
    replacing: Workflow | None = None
    source: str | None = None
    destinations: Mapping[str, str] = field(default_factory=dict)
    note: str = ""

    @property
    def workflows(self) -> list[Workflow]:
        return [self.replacing] if self.replacing else []

    def make(self, *, actor: str) -> Workflow:
        return save_workflow(
            self.spec,
            actor=actor,
            replacing=self.replacing,
            source=self.source,
            destinations=self.destinations,
            note=self.note,
        )


@dataclass(frozen=True)
class Deletion:
    deleted: Sequence[Workflow]
    successor: Workflow | None = None

    @property
    def workflows(self) -> list[Workflow]:
        return [*self.deleted, self.successor] if self.successor else list(self.deleted)

    def make(self, *, actor: str) -> None:
        delete_workflows(self.deleted, actor=actor, successor=self.successor)


Proposal = Save | Deletion


def restoration(key: str, number: int) -> Save:
    """Saving an earlier revision as a new one. The key stays, as scripts and files name it."""
    return Save(
        replace(revisions.find_revision(key, number).spec(), key=key),
        Workflow.objects.filter(key=key).first(),
        source=revisions.source_at(key, number),
        note=f"restored revision {number}",
    )
