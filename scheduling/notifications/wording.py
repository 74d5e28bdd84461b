"""A target's pending notices as one message."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from django.urls import reverse

from scheduling.hosting.address import site_url
from scheduling.models import Notice
from scheduling.notifications.sending import Message
from scheduling.texts import counted

Kind = Notice.Kind

MAX_LISTED = 200
_MAX_QUOTED = 300
_COUNTED: dict[str, tuple[str, str]] = {
    Kind.QUESTION: ("question", " to answer"),
    Kind.APPROVAL: ("task", " to approve"),
    Kind.PAUSED: ("task", " paused"),
    Kind.STALLED: ("task", " stalled"),
    Kind.NO_AGENT: ("project", " without an agent"),
    Kind.VERDICT: ("trial", " with a verdict"),
    Kind.BUDGET: ("budget warning", ""),
    Kind.TEST: ("test", ""),
}
# These begin a mention, a tag or a link's address. A zero-width space after them ends that.
_DEFUSED = str.maketrans({"@": "@\u200b", "<": "<\u200b", "]": "]\u200b", "`": "'"})


def compose(listed: Sequence[Notice], counts: Counter[str]) -> Message:
    """`counts` is of all the notices, by kind, of which `listed` are the first."""
    site = site_url()
    summary = ", ".join(
        counted(counts[kind], noun) + said
        for kind, (noun, said) in _COUNTED.items()
        if counts[kind]
    )
    entries = [f"{_line(notice)}\n{site}{_path(notice)}" for notice in listed]
    link = site + reverse("admin:index")
    if counts.total() == 1:
        link = site + _path(listed[0])
    return Message(f"Tickboard: {summary}", entries, counts.total(), link)


def trial_notice() -> Notice:
    return Notice(kind=Kind.TEST, subject="notifications reach this target")


def _line(notice: Notice) -> str:
    line = f"{notice.get_kind_display()}: {_quoted(notice.subject)}"
    if notice.detail:
        line += f" - {_quoted(notice.detail)}"
    return line


def _quoted(text: str) -> str:
    """Users' text as one line that can neither ping nor format.

    Apprise escapes for the services that it knows to take markup, but many chats read Markdown
    in what they call plain text. Between backticks they do not.
    """
    words = " ".join(text.split())
    visible = "".join(each for each in words if unicodedata.category(each) not in ("Cc", "Cf"))
    if len(visible) > _MAX_QUOTED:
        visible = visible[:_MAX_QUOTED] + "…"
    # A backslash at the end would escape the closing backtick in some chats.
    return "`" + visible.translate(_DEFUSED).rstrip("\\") + "`"


def _path(notice: Notice) -> str:
    """The page where it is settled."""
    if notice.kind == Kind.TEST:
        return reverse("admin:scheduling_target_changelist")
    if notice.kind in (Kind.VERDICT, Kind.BUDGET):
        if notice.about_id is None:
            return reverse("admin:workflows_project_site_flow")
        return reverse("admin:workflows_project_flow", args=[notice.about_id])
    if notice.kind == Kind.NO_AGENT:
        return reverse("admin:workflows_project_board", args=[notice.about_id])
    return reverse("admin:workflows_task_change", args=[notice.about_id])
