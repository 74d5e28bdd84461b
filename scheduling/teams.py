"""Which projects a user reaches.

One of Django's permissions holds in all projects. Besides, the members of a project's `team` and
`viewers` have the rights below, in that project alone.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from django.contrib.auth.backends import BaseBackend
from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from scheduling.models import Token
from workflows.models import Change, Project, ProjectConfig, Rule, Workflow

M = TypeVar("M", bound=Model)

# By model, what a team may do besides viewing. No member has a permission that is not listed.
_VERBS = {
    "workflows.{}_change": "",
    "workflows.{}_project": "change",
    "workflows.{}_projectconfig": "change delete",
    "workflows.{}_rule": "change",
    "workflows.{}_task": "add change delete",
    "workflows.{}_taskworkflowselection": "add change delete",
    "workflows.{}_workflow": "",
    "scheduling.{}_tick": "add",
    "scheduling.{}_token": "add change delete",
}
OF_VIEWERS = {name.format("view") for name in _VERBS}
OF_A_TEAM = OF_VIEWERS | {name.format(v) for name, verbs in _VERBS.items() for v in verbs.split()}


@dataclass(frozen=True)
class ProjectAccess:
    """Some projects, or the whole site. It is false if it has none."""

    ids: frozenset[int] | None  # None: the whole site

    @property
    def is_site(self) -> bool:
        return self.ids is None

    def __bool__(self) -> bool:
        return self.ids is None or bool(self.ids)

    def __and__(self, other: "ProjectAccess") -> "ProjectAccess":
        if self.ids is None:
            return other
        if other.ids is None:
            return self
        return ProjectAccess(self.ids & other.ids)

    def covers(self, row: Model | None) -> bool:
        """Whether that project, or the row's own, is within it. None stands for the site."""
        if self.ids is None:
            return True
        if isinstance(row, Project):
            return row.pk in self.ids
        if isinstance(row, Token):
            return self.narrow(Token.objects.filter(pk=row.pk)).exists()
        return getattr(row, "project_id", None) in self.ids

    def has(self, project_id: int) -> bool:
        return self.ids is None or project_id in self.ids

    def narrow(self, rows: QuerySet[M, Any]) -> QuerySet[M, Any]:
        """The rows of these projects, and the site's that they follow: workflows and rules."""
        if self.ids is None:
            return rows
        if not self.ids:
            return rows.none()
        return rows.filter(_within(rows.model, self.ids))


SITE = ProjectAccess(None)
NO_PROJECT = ProjectAccess(frozenset())


def visible_to(user: Any, *permissions: str) -> ProjectAccess:
    """The projects in which the user has all these permissions; with none, may view the project."""
    access = SITE
    for permission in permissions or ["workflows.view_project"]:
        # As elsewhere in Django's admin, whoever may change a thing may view it.
        if not (
            user.has_perm(permission) or user.has_perm(permission.replace(".view_", ".change_"))
        ):
            access &= _as_a_member(user, permission)
    return access


class TeamBackend(BaseBackend):
    """Answers `user.has_perm(permission, row)` for a project or its rows. It logs nobody in."""

    def get_group_permissions(self, user_obj: Any, obj: Model | None = None) -> set[str]:
        if obj is None:
            return set()
        return {name for name in OF_A_TEAM if _as_a_member(user_obj, name).covers(obj)}

    def has_perm(self, user_obj: Any, perm: str, obj: Model | None = None) -> bool:
        return obj is not None and _as_a_member(user_obj, perm).covers(obj)


def only_views(user: Any, key: str) -> bool:
    """Whether the user has a member's rights somewhere, and is not of this project's team."""
    if user.has_perm("workflows.change_task"):
        return False
    roles = _memberships(user).roles
    return bool(roles) and not roles.get(key)


class _Memberships(NamedTuple):
    viewed: ProjectAccess
    run: ProjectAccess
    roles: dict[str, bool]  # by a project's key, whether the user is of its team


def _memberships(user: Any) -> _Memberships:
    """One query. It is kept on the user, as Django keeps its permissions, and so for a request."""
    if not hasattr(user, "_memberships"):
        groups = user.groups.all()
        configs = ProjectConfig.objects.filter(Q(team__in=groups) | Q(viewers__in=groups))
        of_its_team = Exists(groups.filter(pk=OuterRef("team")))
        rows = list(configs.values_list("project", "project__key", of_its_team))
        user._memberships = _Memberships(
            ProjectAccess(frozenset(pk for pk, _, _ in rows)),
            ProjectAccess(frozenset(pk for pk, _, runs in rows if runs)),
            {key: runs for _, key, runs in rows},
        )
    found: _Memberships = user._memberships
    return found


def _as_a_member(user: Any, permission: str) -> ProjectAccess:
    if not user.is_active or permission not in OF_A_TEAM:
        return ProjectAccess(frozenset())
    if permission in OF_VIEWERS:
        return _memberships(user).viewed
    return _memberships(user).run


def _within(model: type[Model], ids: frozenset[int]) -> Q:
    """For a model that is not named here and has no `project`, the query fails."""
    if model is Project:
        return Q(pk__in=ids)
    if model is Workflow:
        return Q()
    if model is Rule:
        return Q(project__in=ids) | Q(project=None)
    if model is Change:
        followed = [Change.Subject.WORKFLOW, Change.Subject.RULES]
        return Q(project__in=ids) | Q(project=None, subject__in=followed)
    if model is Token:  # one that also serves somebody else's project is the site's
        its = Project.objects.filter(Token.lists_or_has_team(OuterRef(OuterRef("pk"))))
        return Q(Exists(its.filter(pk__in=ids)), ~Exists(its.exclude(pk__in=ids)))
    return Q(project__in=ids)
