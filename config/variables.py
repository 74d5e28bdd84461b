"""Environment variables that can be wrong, each checked so that the message names it."""

import logging
import os
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.exceptions import ImproperlyConfigured


@dataclass(frozen=True)
class Provider:
    """Of single sign-on."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    groups_claim: str


def oidc_provider() -> Provider | None:
    names = [f"TICKBOARD_OIDC_{name}" for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")]
    missing = [name for name in names if not os.environ.get(name)]
    if missing == names:
        return None
    if missing:
        raise ImproperlyConfigured(f"single sign-on also needs {' and '.join(missing)}")
    address = r"https://\S+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/\S*)?"
    issuer = _matching(names[0], "", address, "like https://HOST or https://HOST/PATH")
    if not find_spec("authlib"):
        raise ImproperlyConfigured(f"{names[0]} needs the extra sso: run `pip install '.[sso]'`")
    claim = os.environ.get("TICKBOARD_OIDC_GROUPS_CLAIM") or "groups"
    return Provider(issuer.rstrip("/"), os.environ[names[1]], os.environ[names[2]], claim)


def workers() -> int:
    return int(_matching("TICKBOARD_WORKERS", "2", r"[1-9]\d{0,2}", "a number from 1 to 999"))


def public_url() -> str:
    origin = r"(https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?/?)?"
    return _matching("TICKBOARD_URL", "", origin, "like https://HOST, with no path").rstrip("/")


def github_api_url() -> str:
    return _matching("GITHUB_API_URL", "", r"(https?://\S+)?", "like https://HOST/api/v3")


def debug() -> bool:
    on, off = "1|true|on|ok|y|yes", "0|false|off|n|no"
    value = _matching("TICKBOARD_DEBUG", "0", f"(?i){on}|{off}", "true or false")
    return value.lower() in on.split("|")


def log_level() -> str:
    levels = "|".join(logging.getLevelNamesMapping())
    return _matching("TICKBOARD_LOG_LEVEL", "WARNING", f"(?i){levels}", f"one of {levels}").upper()


def time_zone() -> str:
    name = os.environ.get("TICKBOARD_TIME_ZONE") or "UTC"
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise _wrong("TICKBOARD_TIME_ZONE", "a name such as Europe/Paris") from None


def _matching(name: str, default: str, pattern: str, expected: str) -> str:
    value = os.environ.get(name) or default
    if not re.fullmatch(pattern, value):
        raise _wrong(name, expected)
    return value


def _wrong(name: str, expected: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f'{name} must be {expected}, not "{os.environ[name]}"')
