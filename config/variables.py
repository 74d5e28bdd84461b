"""Environment variables that can be wrong, each checked so that the message names it."""

import logging
import os
import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.exceptions import ImproperlyConfigured


def workers() -> int:
    return int(_matching("TICKBOARD_WORKERS", "2", r"[1-9]\d{0,2}", "a number from 1 to 999"))


def public_url() -> str:
    origin = r"(https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?/?)?"
    return _matching("TICKBOARD_URL", "", origin, "like https://HOST, with no path").rstrip("/")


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
    if not re.fullmatch(pattern, value := os.environ.get(name) or default):
        raise _wrong(name, expected)
    return value


def _wrong(name: str, expected: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f'{name} must be {expected}, not "{os.environ[name]}"')
