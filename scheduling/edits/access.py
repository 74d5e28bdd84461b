"""Who would gain or lose a project with its team or viewers, and what ends when an agent does."""

from collections.abc import Iterator

from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet

from scheduling import history
from scheduling.edits.consequences import MAX_NAMED, Consequence
from scheduling.history import Entry
from scheduling.models import Event, Lease, Token, Wake
from scheduling.texts import first_few
from scheduling.tick.apply import end_leases
from scheduling.tick.wakes import wake
from workflows.locks import locked_projects
from workflows.models import Project

_RIGHTS = {"team": "run", "viewers": "view"}


def new_group(name: str | None) -> Iterator[Consequence]:
    if name is None or Group.objects.filter(name=name).exists():
        return
    text = f'A new group "{name}" would be made, with nobody in it.'
    for other in Group.objects.values_list("name", flat=True):
        if other.casefold() == name.casefold():
            text += f' It is not the group "{other}".'
    yield Consequence("new-group", name, text)


def change_of_group(
    project: Project, role: str, old: str | None, new: str | None
) -> Iterator[Consequence]:
    """`role` is "team" or "viewers"."""
    yield from new_group(new)
    for name, other, would in ((old, new, "would no longer"), (new, old, "would")):
        people = _members(name) - _members(other)
        if people:
            named = first_few(sorted(people), MAX_NAMED)
            text = f'These people {would} {_RIGHTS[role]} {project.key} as "{name}": {named}.'
            yield Consequence("access", f"{project.key}: {role} {name}", text)
    if role == "team":
        yield from _change_of_agents(project, old, new)


def _members(group: str | None) -> set[str]:
    found = Group.objects.filter(name=group).first()
    return {str(user) for user in found.user_set.all()} if found else set()


def _change_of_agents(project: Project, old: str | None, new: str | None) -> Iterator[Consequence]:
    before, after = (set(_tokens_through(project, team)) for team in (old, new))
    for tokens, would in ((before - after, "would no longer"), (after - before, "would")):
        if tokens:
            named = first_few(sorted(token.name for token in tokens), MAX_NAMED)
            text = f"These agents' tokens {would} serve {project.key}: {named}."
            yield Consequence("access", f"{project.key}: tokens {would} serve", text)
    held = Lease.held().filter(project=project.pk, token__in=before - after).exclude(task=None)
    keys = sorted(held.values_list("task__key", flat=True))
    if keys:
        text = (
            f"In {project.key}, work would stop at once on these tasks: "
            f"{first_few(keys, MAX_NAMED)}. "
            "That counts as no failure, and another agent can claim each task."
        )
        yield Consequence("leases", project.key, text)


def _tokens_through(project: Project, team: str | None) -> QuerySet[Token]:
    """The tokens that would serve the project only because it has this team."""
    if team is None:
        return Token.objects.none()
    member = Q(owner__groups__name=team, owner__is_active=True, owner__is_staff=True)
    for_the_team = Q(teams__name=team)
    ours = for_the_team & Q(owner=None) | (for_the_team | Q(projects=project.pk or 0)) & member
    return Token.objects.filter(ours, revoked_at=None)


def end_leases_out_of_reach(leases: QuerySet[Lease], *, actor: str) -> list[str]:
    """End those whose token no longer serves their project, and return their tasks' keys."""
    live = leases.filter(outcome=Lease.Outcome.LIVE).exclude(task=None).exclude(token=None)
    ended = []
    with locked_projects(set(live.values_list("project", flat=True))):
        for lease in live.select_related("token", "project", "task").defer("log"):
            token, task = lease.token, lease.task
            assert token and task
            if token.revoked_at is None and token.reached().filter(pk=lease.project_id).exists():
                continue
            end_leases([task.pk])
            text = f'the agent "{token.name}" was stopped: its token no longer serves this project'
            history.record([Entry(task.pk, Event.Kind.EDITED, text)], actor=actor)
            wake(lease.project, Wake.Kind.EDITED, [task.pk])
            ended.append(task.key)
    return ended
