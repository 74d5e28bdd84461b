"""A task's fields as text, for history and for previews."""

from datetime import UTC, datetime

from workflows.models import Priority

MAX_SHOWN = 2_000  # characters of one value
_LISTS = ("files", "labels", "needs", "depends_on", "unplaced_links")


def as_text(field: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(" ")
    if field == "priority" and isinstance(value, int):
        return str(Priority(value).label)
    if field in _LISTS:
        return ", ".join(str(value).splitlines())
    return str(value)


def shortened(text: str) -> str:
    if len(text) > MAX_SHOWN:
        return text[:MAX_SHOWN] + "…"
    return text
