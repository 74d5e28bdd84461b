"""API tokens. The secret is shown once; 256 random bits need no slow hash."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from scheduling.models import Token
from workflows import limits
from workflows.models import Project

SEEN_EVERY = timedelta(seconds=30)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def issue_token(name: str, projects: Iterable[Project]) -> tuple[Token, str]:
    """A new token for these projects, and its secret."""
    limits.check_text("the agent's name", name, limits.KEY, required=True)
    secret = "tb_" + secrets.token_urlsafe(32)
    token = Token.objects.create(name=name.strip(), digest=digest(secret))
    token.projects.set(projects)
    return token, secret


def revoke(tokens: QuerySet[Token]) -> int:
    """Their leases can no longer be renewed, so they run out and the tasks roll back."""
    return tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
