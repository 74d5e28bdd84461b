"""The process that `sending` starts. It exits 0 if the message was taken, and else prints why."""

import json
import logging
import signal
import sys

import apprise

from scheduling.notifications.sending import PARTLY_SENT, TIMEOUT_SECONDS, Message

# With Apprise's 4 s, a slow target would take every message, and be sent each again for ever.
_READ_SECONDS = 30
_MAX_PRINTED = 4_000  # so that it fits the pipe, which is read only at the end
# Only this warning tells that a mail with copies was refused for some, and taken for the others.
_COPY_REFUSED = "SMTP recipient "


def send(url: str, message: Message, reached: list[object]) -> bool:
    """Whether every address took it. Those that did are added to `reached`."""
    service = apprise.Apprise.instantiate(url)
    if service is None:
        return False

    def mark_delivered(key: object, per_message: bool = False) -> None:
        if not per_message:  # which is an icon, or the like
            reached.append(key)
        type(service).mark_delivered(service, key, per_message)

    # A service calls this for each address, and its result says only whether all went well.
    service.mark_delivered = mark_delivered  # type: ignore[method-assign]
    service.socket_read_timeout = max(service.socket_read_timeout, _READ_SECONDS)
    # A service may refuse a message that is too long, and escaping will lengthen this one.
    room = (service.body_maxlen - len(message.title)) * 3 // 4
    service.overflow_mode = apprise.OverflowMode.TRUNCATE
    result = apprise.Apprise(service).notify(
        message.body(room), message.title, body_format=apprise.NotifyFormat.TEXT
    )
    return bool(result)


def main() -> int:
    signal.alarm(TIMEOUT_SECONDS)
    url, message = json.load(sys.stdin)
    reached: list[object] = []
    with apprise.LogCapture(level=logging.WARNING, fmt="%(message)s") as log:
        if send(url, Message(*message), reached):
            return 0
        said = " ".join(log.getvalue().split())
    print(said[:_MAX_PRINTED])
    if reached or _COPY_REFUSED in said:
        return PARTLY_SENT
    return 1


if __name__ == "__main__":
    sys.exit(main())
