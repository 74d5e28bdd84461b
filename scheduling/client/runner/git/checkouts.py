"""Which of the runner's repositories is a project's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scheduling.client.runner.git.repository import Repository
from scheduling.client.runner.results import NeedsPerson


@dataclass(frozen=True)
class Checkouts:
    named: Mapping[str, Repository]  # by project, from --repo
    current: Repository | None
    in_folder: Sequence[Repository] = ()  # from --repos

    @property
    def is_mapped(self) -> bool:
        """Whether only some projects have a place, so that a new project may have none."""
        return bool(self.named or self.in_folder) and not self.current

    def find(self, project: str, wanted: str) -> Repository | None:
        """`wanted` is the project's repository, as owner/name. None: the runner has none at all."""
        found = self.named.get(project) or self._in_folder(project, wanted) or self.current
        if found and wanted and not found.has_remote(wanted):
            raise NeedsPerson(
                f"the project's repository is {wanted}, which is no remote of {found.checkout}; "
                f"give --repo {project}=PATH, or --repos DIR"
            )
        if not found and (wanted or self.is_mapped):
            raise NeedsPerson(
                f"the runner has no checkout of {wanted or project}; give --repo {project}=PATH"
            )
        return found

    def _in_folder(self, project: str, wanted: str) -> Repository | None:
        having = [each for each in self.in_folder if wanted and each.has_remote(wanted)]
        if len(having) == 1:
            return having[0]
        by_name = [each for each in having or self.in_folder if each.checkout.name == project]
        if having and not by_name:
            folders = " and ".join(str(each.checkout) for each in having)
            raise NeedsPerson(f"{folders} each have {wanted}; give --repo {project}=PATH")
        return next(iter(by_name), None)
