"""What a report tells the reviewer, beside its diff, and what the reviewer has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scheduling import patches, texts
from scheduling.models import Branch
from workflows import limits

MAX_NAMED = 100


@dataclass(frozen=True)
class ForReview:
    file_counts: Sequence[dict[str, Any]] = ()
    check: dict[str, Any] | None = None
    ignored_files: Sequence[str] | None = None
    permission_denials: Sequence[str] = ()

    def branch_fields(self, old: Branch) -> dict[str, Any]:
        """A later step's report keeps the check, and the warnings, of the steps before it."""
        counts = [each | {"path": texts.fit_path(each["path"])} for each in self.file_counts]
        check = old.last_check
        if self.check:
            check = self.check | {"commit": texts.fit_path(self.check["commit"])}
        ignored = old.ignored_files
        if self.ignored_files is not None:
            ignored = [texts.fit_path(path) for path in self.ignored_files[:MAX_NAMED]]
            if len(self.ignored_files) > MAX_NAMED:
                ignored.append("[... and more ...]")
        denials = [*old.permission_denials, *map(texts.fit_path, self.permission_denials)]
        return {
            "file_counts": counts[: limits.FILES + 1],
            "looks": old.looks,
            "github_reviews": old.github_reviews,
            "last_check": check,
            "ignored_files": ignored,
            "permission_denials": list(dict.fromkeys(denials))[-MAX_NAMED:],
        }


def record_look(task_id: int, reviewer: str) -> None:
    """The caller holds the project's lock, and has checked the version that the reviewer saw."""
    branches = Branch.objects.filter(task=task_id)
    for diff, looks in branches.values_list("diff", "looks"):
        digests = {patch.path: patch.digest for patch in patches.split(diff)}
        branches.update(looks=looks | {reviewer: digests})
