"""API tokens. The secret is shown once; 256 random bits need no slow hash."""

import hashlib
import json
import re
import secrets
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import Group
from django.db import OperationalError, transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from scheduling.edits.access import end_leases_out_of_reach
from scheduling.models import Lease, Scope, Token
from scheduling.planner.routing import Offer
from scheduling.teams import ProjectAccess
from scheduling.texts import first_few
from workflows import limits
from workflows.exceptions import Invalid, NotFound
from workflows.models import Change, Project
from workflows.prepared import Prepared

SEEN_EVERY = timedelta(seconds=30)
MAX_NAMED_PROJECTS = 10
MAX_OFFERS = 20  # remembered of one token


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def parse_scopes(text: str) -> list[Scope]:
    """The scopes in a list such as "work,write", or raise Invalid."""
    names = text.lower().replace(",", " ").split()
    for name in names:
        if name not in Scope.values:
            raise Invalid(f'no scope "{name[:50]}" (there are: {", ".join(Scope.values)})')
    return [Scope(name) for name in names]


@transaction.atomic
def issue_token(
    name: str,
    projects: Iterable[Project],
    scopes: Collection[Scope] = tuple(Scope),
    *,
    actor: str = "a program",
    teams: Iterable[Group] = (),
    owner: Any = None,
) -> tuple[Token, str]:
    """A new token for these projects, or else for those of some teams, and its secret."""
    limits.check_text("the agent's name", name, limits.KEY, required=True)
    if not scopes:
        raise Invalid(f"a token needs a scope (there are: {', '.join(Scope.values)})")
    secret = "tb_" + secrets.token_urlsafe(32)
    allowed = {scope.field: scope in scopes for scope in Scope}
    token = Token.objects.create(name=name.strip(), digest=digest(secret), owner=owner, **allowed)
    token.teams.set(teams)
    _set_projects(token, projects)
    _record(token, "Made", actor)
    return token, secret


@transaction.atomic
def edit_token(token: Token, name: str, projects: Iterable[Project], *, actor: str) -> None:
    """Only the name is written to the row, so that a revocation made meanwhile stands."""
    token.name = name
    token.save(update_fields=["name"])
    _set_projects(token, projects)
    _record(token, "Changed", actor)
    end_leases_out_of_reach(token.leases.all(), actor=actor)


def _set_projects(token: Token, projects: Iterable[Project]) -> None:
    token.projects.set(projects)
    if token.teams.exists() and token.projects.exists():
        raise Invalid("a token serves either projects or teams, not both")
    if token.owner:
        beyond = token.projects.exclude(pk__in=token.reached()).first()
        if beyond:
            raise Invalid(
                f'this token reaches no further than {token.owner}, so not "{beyond.key}"'
            )


def find_teams(text: str) -> list[Group]:
    """Those in a list such as "@web,@api". A group's name may have a comma."""
    if not text.startswith("@"):
        raise Invalid("a token serves either projects or teams, not both")
    teams = []
    for name in re.split(r", *@", text.removeprefix("@")):
        limits.check_text("the team's name", name, limits.NAME)
        team = Group.objects.filter(name=name).first()
        if team is None:
            raise NotFound(f'no group "{name}"; `tickboard project KEY --team GROUP` makes one')
        teams.append(team)
    return teams


@transaction.atomic
def revoke(tokens: QuerySet[Token], *, actor: str = "a program") -> int:
    """Their leases end at once, with no failure."""
    live = list(tokens.filter(revoked_at=None))
    for token in live:
        _record(token, "Revoked", actor)
    Token.objects.filter(pk__in=[token.pk for token in live]).update(revoked_at=timezone.now())
    end_leases_out_of_reach(Lease.objects.filter(token__in=live), actor=actor)
    return len(live)


def on_group_deleting(instance: Group, **_: Any) -> None:
    others = Group.objects.exclude(pk=instance.pk)
    revoke(
        Token.objects.filter(teams=instance).exclude(teams__in=others),
        actor="the deletion of its group",
    )


def _record(token: Token, verb: str, actor: str) -> None:
    teams = ", ".join(token.teams.order_by("name").values_list("name", flat=True))
    projects = list(token.reached() if teams else token.projects.all())
    # A team sees no change without a project, so its own token has one for each.
    parts = [[project] for project in projects] if teams or token.owner else []
    Change.objects.bulk_create(
        _change(token, verb, actor, part, teams) for part in parts or [projects]
    )


def _change(token: Token, verb: str, actor: str, projects: list[Project], teams: str) -> Change:
    access = first_few([project.key for project in projects], MAX_NAMED_PROJECTS) or "no project"
    if teams:
        access = f"the projects of {teams}"
    summary = f'{verb} the token "{token.name}" ({", ".join(token.scopes)}) for {access}'
    project = projects[0] if len(projects) == 1 else None
    return Change(actor=actor, subject=Change.Subject.TOKEN, project=project, summary=summary)


@dataclass(frozen=True)
class Agent:
    """Who is calling the API."""

    token_id: int
    name: str
    projects: dict[str, int]  # ids by key
    projects_with_work: list[int]  # those to claim in
    scopes: tuple[Scope, ...] = tuple(Scope)  # none, if it is shut out
    drained: Mapping[int, str] = field(
        default_factory=dict
    )  # by project, `SchedulerState.drained_for`
    offers: Mapping[str, float] = field(default_factory=dict)  # as in `Token.offers`

    def can(self, scope: Scope) -> bool:
        return scope in self.scopes or (scope is Scope.READ and Scope.WORK in self.scopes)

    def project(self, key: str) -> Project:
        """A token sees only its own projects, and cannot tell whether another exists."""
        if key not in self.projects:
            raise NotFound(f'this token has no project "{key[:100]}"')
        return Project(pk=self.projects[key], key=key)

    @property
    def access(self) -> ProjectAccess:
        return ProjectAccess(frozenset(self.projects.values()))

    def within(self, key: str) -> "Agent":
        return self.among([self.project(key).key])

    def among(self, keys: Collection[str]) -> "Agent":
        """It claims only in those of its projects that are named, if any are."""
        if not keys:
            return self
        ids = {self.projects.get(key) for key in keys}
        return replace(self, projects_with_work=[pk for pk in self.projects_with_work if pk in ids])


def authenticate(secret: str) -> Agent | None:
    """One query, which also learns where a claim is worth trying. A team's token takes more."""
    now = timezone.now()
    rows = list(_token_rows(hashed=digest(secret), now=now, seen_by=now - SEEN_EVERY))
    if not rows:
        return None
    token_id, name, is_unseen, offers, owner_id, *allowed = rows[0][4:]
    if owner_id or rows[0][1] is None:  # one for teams lists no project
        reached = Token(pk=token_id, owner_id=owner_id).reached()
        rows = list(
            reached.values_list(
                "key", "id", _worth_trying("scheduler_state", now), "scheduler_state__drained_for"
            )
        )
        if owner_id and not rows:
            return None  # its maker has left
    if is_unseen:
        with suppress(OperationalError):  # a full disk must not stop reads
            Token.objects.filter(pk=token_id).update(last_seen_at=now)
    return Agent(
        token_id,
        name,
        projects={key: pk for key, pk, *_ in rows if pk},
        projects_with_work=[pk for _, pk, *_ in rows if pk],
        drained={pk: claims for _, pk, worth, claims, *_ in rows if pk and not worth},
        offers=json.loads(offers or "{}"),
        scopes=tuple(scope for scope, may in zip(Scope, allowed, strict=True) if may),
    )


def shut_out(secret: str) -> Agent | None:
    """A token that `authenticate` refuses, with no project. It may still report a lease's cost."""
    token = Token.objects.filter(digest=digest(secret), can_work=True).first()
    return Agent(token.pk, token.name, {}, [], scopes=()) if token else None


def note_offer(agent: Agent, offer: Offer) -> None:
    """Runners of several kinds may share a token. If two write at once, the loser does so again."""
    now = timezone.now()
    if agent.offers.get(str(offer), 0) > (now - SEEN_EVERY).timestamp():
        return
    others = sorted(agent.offers.items(), key=lambda each: each[1])[-MAX_OFFERS:]
    with suppress(OperationalError):
        Token.objects.filter(pk=agent.token_id).update(
            offers=dict(others) | {str(offer): now.timestamp()}
        )


def _worth_trying(scheduler_state: str, now: Any) -> Any:
    signs = {"isnull": True, "drained": False, "queued_at__isnull": False, "alarm_at__lte": now}
    return Q(
        *((f"{scheduler_state}__{name}", value) for name, value in signs.items()), _connector=Q.OR
    )


@Prepared
def _token_rows(*, hashed: Any, now: Any, seen_by: Any) -> QuerySet[Any, Any]:
    worth_trying = _worth_trying("projects__scheduler_state", now)
    # There is a row for each project, so nothing is left to be parsed thousands of times.
    unseen = Q(last_seen_at=None) | Q(last_seen_at__lt=seen_by)
    tokens = Token.objects.filter(digest=hashed, revoked_at=None)
    columns: list[Any] = [
        "projects__key",
        "projects",
        worth_trying,
        "projects__scheduler_state__drained_for",
    ]
    columns += ["id", "name", unseen, Cast("offers", TextField())]
    return tokens.values_list(*columns, "owner", *(scope.field for scope in Scope))
