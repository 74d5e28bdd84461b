"""Single sign-on by OpenID Connect. Authlib, from the extra `sso`, speaks the protocol."""

import logging
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from itertools import chain, count
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from config.models import Identity
from config.variables import Provider

logger = logging.getLogger(__name__)

SESSION_LASTS = timedelta(hours=12)  # so that whoever has left is soon asked again
_NEXT = "sso_next"
# Requests raises OSError for the network, and ValueError for an answer that is not JSON.
_FAILURES = (AuthlibBaseError, OSError, ValueError)


@never_cache
def begin(request: HttpRequest) -> HttpResponse:
    provider = settings.TICKBOARD_OIDC
    assert provider
    request.session[_NEXT] = request.GET.get("next", "")
    client, scopes = _client(provider), ["openid", "profile", "email"]
    try:
        if provider.groups_claim in client.load_server_metadata().get("scopes_supported", ()):
            scopes.append(provider.groups_claim)
        callback = request.build_absolute_uri(reverse("sso_callback"))
        response: HttpResponse = client.authorize_redirect(
            request, callback, scope=" ".join(scopes)
        )
    except _FAILURES as error:
        return _failed(request, error)
    return response


@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    provider = settings.TICKBOARD_OIDC
    assert provider
    try:
        claims = _claims(request, provider)
    except _FAILURES as error:
        if request.user.is_authenticated:  # by the Back button, or in another tab
            return redirect(settings.LOGIN_REDIRECT_URL)
        return _failed(request, error)
    named = claims.get(provider.groups_claim)
    names = named if isinstance(named, list) else [named]
    groups = [group for group in Group.objects.all() if group.name in names]
    user = _user_for(provider.issuer, claims, groups)
    if user is None or not groups:
        reason = "You are in no group that this site knows. Ask to be put in your team's group."
        if named is None:
            reason += f' The provider sent no claim "{provider.groups_claim}".'
        return _refused(request, 403, reason)
    if not (user.is_active and user.is_staff):
        return _refused(request, 403, "Your account on this site has been switched off.")
    onward = request.session.pop(_NEXT, "")
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    request.session.set_expiry(SESSION_LASTS)
    is_ours = url_has_allowed_host_and_scheme(onward, None) and onward.startswith("/")
    return redirect(onward if is_ours else settings.LOGIN_REDIRECT_URL)


urlpatterns = [
    path("sso/login", begin, name="sso_login"),
    path("sso/callback", callback, name="sso_callback"),
]


@cache
def _client(provider: Provider) -> Any:
    return OAuth().register(
        "sso",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer}/.well-known/openid-configuration",
        client_kwargs={"code_challenge_method": "S256", "default_timeout": 10},
    )


def _claims(request: HttpRequest, provider: Provider) -> dict[str, Any]:
    """Those of the verified ID token. Some providers tell the groups only when asked for more."""
    client = _client(provider)
    expected = {
        "iss": {"essential": True, "values": [provider.issuer, provider.issuer + "/"]},
        "aud": {"essential": True, "values": [provider.client_id]},
    }
    token = client.authorize_access_token(request, claims_options=expected)
    if "id_token" not in token:
        raise ValueError("the provider sent no ID token")
    claims = dict(token["userinfo"])
    if provider.groups_claim in claims or "userinfo_endpoint" not in client.server_metadata:
        return claims
    more = dict(client.userinfo(token=token))
    if more.get("sub") != claims["sub"]:
        raise ValueError("the provider's user info is about somebody else")
    return more | claims


@transaction.atomic
def _user_for(issuer: str, claims: Mapping[str, Any], groups: list[Group]) -> User | None:
    """With just these groups. Nobody gets an account who has none."""
    user = User.objects.filter(identity__issuer=issuer, identity__subject=claims["sub"]).first()
    if user is None:
        if not groups:
            return None
        user = User.objects.create_user(_free_username(claims), is_staff=True)
        Identity.objects.create(user=user, issuer=issuer, subject=claims["sub"])
    user.email = str(claims.get("email") or "")[:254]
    user.save(update_fields=["email"])
    user.groups.set(groups)
    return user


def _free_username(claims: Mapping[str, Any]) -> str:
    wanted = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = "".join(
        c if c.isalnum() or c in "@.+_" else "-" for c in User.normalize_username(wanted)
    )
    names = chain([name[:100]], (f"{name[:100]}-{number}" for number in count(2)))
    return next(each for each in names if not User.objects.filter(username__iexact=each).exists())


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", error)
    if not isinstance(error, AuthlibBaseError):
        reason = "The provider of single sign-on cannot be reached. The server's log says why."
        return _refused(request, 502, reason)
    reasons = {
        "access_denied": "The provider did not let you in.",
        "mismatching_state": "That login has expired or has been used. Try again.",
    }
    other = "The provider's answer was refused. The server's log says why."
    return _refused(request, 403, reasons.get(error.error or "", other))


def _refused(request: HttpRequest, status: int, reason: str) -> HttpResponse:
    context = {"title": "Not logged in", "reason": reason}
    return render(request, "config/sso_refused.html", context, status=status)
