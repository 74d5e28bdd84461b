"""The places that notifications go to. No message here repeats a URL, which is a secret."""

from collections import Counter
from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from scheduling.models import Target
from scheduling.notifications import wording
from scheduling.notifications.sending import Sending
from workflows import limits
from workflows.exceptions import Conflict, Invalid, NotFound
from workflows.locks import locked_projects
from workflows.models import Project

MAX_URL_BYTES = 2_000


def add_target(url: str, project: Project | None, name: str = "") -> tuple[Target, bool]:
    """The target, and whether it is new."""
    url = url.strip()
    details = {"service": service_of(url), "name": limits.check_text("the name", name, limits.NAME)}
    return Target.objects.get_or_create(url=url, project=project, defaults=details)


@transaction.atomic
def edit_target(target: Target, *, name: str, url: str = "") -> None:
    """With a `url`, the notices that the old one did not take go to the new one, at once."""
    row = Target.objects.filter(pk=target.pk)
    row.update(name=limits.check_text("the name", name, limits.NAME))
    url = url.strip()
    if not url:
        return
    if Target.objects.filter(url=url, project=target.project).exclude(pk=target.pk).exists():
        raise Conflict("another target has that URL already")
    row.update(
        url=url,
        service=service_of(url),
        last_error="",
        failing_since=None,
        next_try_at=timezone.now(),
    )


def find_targets(url: str, project: Project | None) -> list[Target]:
    """Those with this URL: the project's, or with None, all of them."""
    targets = Target.objects.filter(url=limits.check_text("the URL", url.strip(), MAX_URL_BYTES))
    if project:
        targets = targets.filter(project=project)
    if not targets:
        raise NotFound("no target has that URL; `tickboard notify` lists them")
    return list(targets)


def remove_targets(targets: Collection[Target]) -> None:
    """Their unsent notices go with them. The locks wait for edits that are writing more."""
    with locked_projects():
        Target.objects.filter(pk__in=[target.pk for target in targets]).delete()


@transaction.atomic
def queue_test(target: Target) -> None:
    """Have the cluster send a test, with whatever else is waiting, at once."""
    notice = wording.trial_notice()
    notice.target = target
    notice.save()
    Target.objects.filter(pk=target.pk).update(next_try_at=timezone.now())


def send_test(url: str) -> str:
    """Send a test from here, and wait. Returns why it may not have arrived, or ""."""
    service_of(url.strip())
    notice = wording.trial_notice()
    return Sending(url.strip(), wording.compose([notice], Counter([notice.kind]))).outcome()


def service_of(url: str) -> str:
    """The name of the service that the URL is for, or raise Invalid."""
    # Imported here, since it takes longer than most commands do.
    from apprise import Apprise
    from apprise.logger import quiet_logs

    limits.check_text("the URL", url, MAX_URL_BYTES, required=True)
    if len(url.encode()) > MAX_URL_BYTES or not url.isprintable():
        raise Invalid(f"the URL must be one line of at most {MAX_URL_BYTES:,} bytes")
    with quiet_logs():
        service = Apprise.instantiate(url)
    if service is None or not service.enabled:
        raise Invalid(
            "Apprise cannot send to that URL; it takes ones like slack://TOKEN/TOKEN/TOKEN, "
            "ntfys://HOST/TOPIC, mailtos://USER:PASSWORD@HOST or, for a web hook, jsons://HOST/PATH"
        )
    return str(service.service_name)
