"""What the agents that have been heard lately have."""

from collections import defaultdict
from datetime import timedelta

from django.utils import timezone

from scheduling.models import Lease, Token
from scheduling.planner.routing import Offer

SILENT_AFTER = timedelta(minutes=2)  # an idle runner asks for work every few seconds


def recent_offers(project_id: int | None = None) -> defaultdict[int, set[Offer]]:
    """By project, in two queries. An agent at work counts, however long its lease is."""
    tokens = Token.objects.filter(revoked_at=None, can_work=True)
    if project_id is not None:
        tokens = tokens.filter(projects=project_id)
    heard = tokens.filter(last_seen_at__gt=timezone.now() - SILENT_AFTER)
    found = defaultdict(set)
    for pk, offers in heard.values_list("projects", "offers"):
        found[pk].update(offers_in(offers))
    at_work = Lease.held().filter(token__in=tokens)
    for pk, text in at_work.values_list("token__projects", "offer").distinct():
        found[pk].add(Offer.read(text))
    return found


def offers_in(noted: dict[str, float] | None) -> list[Offer]:
    """The recent ones in a token's `offers`. One that has never claimed counts as plain."""
    if not noted:
        return [Offer()]
    since = (timezone.now() - SILENT_AFTER).timestamp()
    return [Offer.read(text) for text, at in noted.items() if at > since]
