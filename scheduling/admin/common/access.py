"""The one way from a page to projects and their rows. Another team's seem not to exist."""

from typing import Any, NamedTuple

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest

from scheduling.teams import SITE, M, ProjectAccess, visible_to
from scheduling.texts import counted
from workflows.models import ProjectConfig

ONLY_VIEWED = "you may view this, but not change it"


class NoAccess(Http404):
    """For a member of a team, what is deleted and what is another team's look the same."""


def may(request: HttpRequest, permission: str) -> bool:
    """In any project at all."""
    return bool(visible_to(request.user, permission))


def require(request: HttpRequest, permission: str, *more: str) -> ProjectAccess:
    """The projects in which the user has these permissions, or raise if there is none."""
    access = visible_to(request.user, permission, *more)
    if not access:
        raise PermissionDenied
    return access


def require_everywhere(request: HttpRequest, permission: str) -> None:
    """For a page that is about the whole site."""
    if not require(request, permission).is_site:
        raise PermissionDenied("this is for an operator of the whole site")


def find(request: HttpRequest, rows: QuerySet[M], permission: str, *more: str, **which: Any) -> M:
    """A project, or a row of one, for which the user has these permissions."""
    access = visible_to(request.user, permission, *more)
    seen = visible_to(request.user)
    if not access and not seen:
        raise PermissionDenied
    row = rows.filter(**which).first()
    if row and access.covers(row):
        return row
    if row and seen.covers(row):
        raise PermissionDenied(ONLY_VIEWED)
    raise Http404 if access.is_site else NoAccess


def permitted(
    request: HttpRequest, model: type[Model], ids: list[int], permission: str
) -> list[int]:
    """Of the ids that a form has sent, those for which the user has the permission."""
    access = require(request, permission)
    if access.is_site:
        return ids
    rows = model._default_manager.filter(pk__in=ids)
    allowed = set(access.narrow(rows).values_list("pk", flat=True))
    only_viewed = 0
    if len(allowed) < len(ids):
        only_viewed = visible_to(request.user).narrow(rows).count() - len(allowed)
    if not allowed:
        raise PermissionDenied(ONLY_VIEWED) if only_viewed else NoAccess
    if only_viewed:
        messages.warning(
            request, f"Left out: {counted(only_viewed, 'row')} that you may only view."
        )
    return [pk for pk in ids if pk in allowed]


def teams_in(access: ProjectAccess) -> dict[str, ProjectAccess]:
    """By name, in order, each team's projects that the user may see."""
    configs = access.narrow(ProjectConfig.objects.exclude(team=None))
    projects: dict[str, list[int]] = {}
    for name, pk in sorted(configs.values_list("team__name", "project")):
        projects.setdefault(name, []).append(pk)
    return {name: ProjectAccess(frozenset(ids)) for name, ids in projects.items()}


class TeamChoice(NamedTuple):
    """The filter of the overview and of Flow, `?team=NAME`, for `scheduling/teams.html`."""

    names: list[str]
    chosen: str
    access: ProjectAccess  # to narrow the page's own with

    @classmethod
    def of(cls, request: HttpRequest, access: ProjectAccess) -> "TeamChoice":
        teams, chosen = teams_in(access), request.GET.get("team", "")
        if chosen and chosen not in teams:
            raise Http404
        return cls(list(teams), chosen, teams.get(chosen, SITE))


class Rights:
    """A template's `perms`, for a row or else for any project: `perms.workflows.change_task`."""

    def __init__(self, user: Any, *rows: Model | None, app: str = "") -> None:
        self._user, self._rows, self._app = user, rows, app

    def __getitem__(self, name: str) -> "Rights | bool":
        if not self._app:
            return Rights(self._user, *self._rows, app=name)
        access = visible_to(self._user, f"{self._app}.{name}")
        return bool(access) and all(map(access.covers, self._rows))


def seen_tasks(request: HttpRequest) -> ProjectAccess:
    """The projects whose tasks the user may see, and so may be told of and link to."""
    return visible_to(request.user, "workflows.view_task")
