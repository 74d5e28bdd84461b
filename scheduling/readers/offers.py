"""What the agents that have been heard lately have."""

from collections import defaultdict
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from scheduling.models import Lease, Token
from scheduling.planner.routing import Offer

SILENT_AFTER = timedelta(minutes=2)  # an idle runner asks for work every few seconds


def work_tokens(project_id: int | None = None) -> QuerySet[Token]:
    tokens = Token.objects.filter(revoked_at=None, can_work=True)
    if project_id is not None:
        tokens = tokens.filter(Q(projects=project_id) | Q(teams__team_of=project_id))
    return tokens


def recent_offers(project_id: int | None = None) -> defaultdict[int, set[Offer]]:
    """By project, in two queries. An agent at work counts, however long its lease is."""
    tokens = work_tokens(project_id)
    heard = tokens.filter(last_seen_at__gt=timezone.now() - SILENT_AFTER)
    found = defaultdict(set)
    for listed, of_team, offers in heard.values_list("projects", "teams__team_of", "offers"):
        found[listed or of_team].update(offers_in(offers))
    at_work = Lease.held().filter(token__in=tokens)
    rows = at_work.values_list("token__projects", "token__teams__team_of", "offer").distinct()
    for listed, of_team, text in rows:
        found[listed or of_team].add(Offer.read(text))
    return found


def offers_in(noted: dict[str, float] | None) -> list[Offer]:
    """The recent ones in a token's `offers`. One that has never claimed counts as plain."""
    if not noted:
        return [Offer()]
    since = (timezone.now() - SILENT_AFTER).timestamp()
    return [Offer.read(text) for text, at in noted.items() if at > since]
