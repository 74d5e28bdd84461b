"""The dispatcher and the `notify` command, through the real Apprise to a web hook of our own."""

import json
from collections import Counter
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone

from scheduling.models import Notice, Target
from scheduling.notifications.dispatcher import Dispatcher
from scheduling.notifications.targets import add_target
from scheduling.notifications.wording import compose
from tests.factories import add, keys
from tests.fake_target import SECRET, fake_mail_server, fake_target
from tests.installation import eventually
from tests.integration.admin.browsing import words


def let_time_pass():
    Notice.objects.update(created_at=F("created_at") - timedelta(minutes=1))
    Target.objects.update(next_try_at=timezone.now())


def deliver():
    dispatcher = Dispatcher()
    eventually(lambda: dispatcher.make_round() or not dispatcher.busy)


def notify(*args):
    call_command("notify", *args, stdout=(out := StringIO()))
    return out.getvalue()


def test_a_burst_becomes_one_message_with_a_link_for_each(project, target, hook, settings):
    settings.TICKBOARD_URL = "https://tb.example"
    add(project, *keys(40), awaiting_approval=True)
    deliver()
    assert hook.attempts == 0, "the burst may not be over"
    let_time_pass()
    deliver()
    [message] = hook.messages
    assert message["title"] == "Tickboard: 40 tasks to approve"
    for task in project.tasks.all():
        link = f"https://tb.example/admin/workflows/task/{task.pk}/change/"
        assert f"Needs approval: `shop {task.key}: {task.title}`\n{link}" in message["message"]
    assert not Notice.objects.exists()


def test_a_target_that_fails_shows_why_waits_and_loses_nothing(
    project, target, hook, caplog, client
):
    hook.status = 500
    add(project, "A", awaiting_approval=True)
    let_time_pass()
    deliver()
    deliver()
    assert hook.attempts == 1
    [listed] = json.loads(notify("--json"))
    assert (listed["waiting"], "500" in listed["last_error"]) == (1, True)
    assert "tickboard_notification_targets_failing 1.0" in client.get("/metrics").text
    assert SECRET not in notify() + caplog.text
    hook.status = 200
    add(project, "B", awaiting_approval=True)
    let_time_pass()
    deliver()
    target.refresh_from_db()
    assert [message["title"] for message in hook.messages] == ["Tickboard: 2 tasks to approve"]
    assert (target.last_error, target.failing_since) == ("", None)


@pytest.mark.parametrize(
    ("addresses", "delivered", "waiting"),
    [
        ("to=gone@example.com,ops@example.com", ["ops@example.com"], 0),
        ("to=ops@example.com&cc=gone@example.com", ["ops@example.com"], 0),
        ("to=gone@example.com", [], 1),
    ],
)
def test_a_refused_address_repeats_nothing_for_another_and_shows_on_the_overview(
    project, admin_client, addresses, delivered, waiting
):
    with fake_mail_server() as mail:
        add_target(f"{mail.url}&{addresses}", None, "The list")
        add(project, "A", awaiting_approval=True)
        for _ in range(2):
            let_time_pass()
            deliver()
    assert (mail.delivered, Notice.objects.count()) == (delivered, waiting)
    assert "Notifications are failing for The list" in words(admin_client.get("/admin/"))


def test_a_target_that_hangs_holds_up_no_other_and_no_second_dispatcher_joins_in(
    project, target, hook
):
    hook.answering.clear()
    dispatcher = Dispatcher()
    with fake_target() as prompt:
        add_target(prompt.url, None)
        add(project, "A", awaiting_approval=True)
        let_time_pass()
        eventually(lambda: dispatcher.make_round() or (prompt.messages and hook.attempts))
    deliver()
    add(project, "B", awaiting_approval=True)
    hook.answering.set()
    eventually(lambda: dispatcher.make_round() or not dispatcher.busy)
    assert hook.attempts == 1
    assert [notice.subject for notice in target.notices.all()] == ["shop B: Task B"]


def test_users_text_cannot_ping_or_format(project, target, hook):
    title = "@everyone <!channel> `x` [here](http://a.example) **bold** \u202e\\"
    add(project, "A", title=title, awaiting_approval=True)
    let_time_pass()
    deliver()
    line = hook.messages[0]["message"].splitlines()[0]
    assert not any(live in line for live in ("@everyone", "<!channel>", "](", "\u202e"))
    assert line.replace("\u200b", "") == (
        "Needs approval: `shop A: @everyone <!channel> 'x' [here](http://a.example) **bold** `"
    )


def test_every_link_opens_and_a_short_message_counts_what_it_leaves_out(project, admin_client):
    task = add(project, "A")
    of_a_project = (Notice.Kind.NO_AGENT, Notice.Kind.VERDICT, Notice.Kind.BUDGET)
    about = dict.fromkeys(of_a_project, project.pk)
    notices = [
        Notice(kind=kind, subject="two\n# lines", about_id=about.get(kind, task.pk))
        for kind in Notice.Kind
    ]
    message = compose(notices, Counter(notice.kind for notice in notices))
    for entry in message.entries:
        _, link = entry.splitlines()
        assert admin_client.get(link).status_code == 200
    short = message.body(room=250)
    assert len(short) <= 250
    left_out = len(notices) - short.count("/change/")
    assert short.endswith(f"And {left_out} more: http://127.0.0.1:8000/admin/")


def test_the_command_adds_tests_and_removes(project, hook):
    assert "received a test" in notify(hook.url, "--project", "shop", "--test", "--name", "Hook")
    notify(hook.url, "--project", "shop")
    assert [message["title"] for message in hook.messages] == ["Tickboard: 1 test"]
    assert [(row["name"], row["project"]) for row in json.loads(notify("--json"))] == [
        ("Hook", "shop")
    ]
    assert notify("--remove", hook.url) == "removed Hook\n"
    assert not Target.objects.exists()


def test_a_failed_test_adds_nothing_and_tells_no_part_of_the_url(db):
    with fake_target() as gone:
        pass
    with pytest.raises(CommandError, match=r"did not arrive.*Connection error") as refusal:
        notify(gone.url, "--test")
    assert "127.0.0.1" not in str(refusal.value)
    assert not Target.objects.exists()


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([f"nonsense://{SECRET}"], "Apprise cannot send"),
        ([SECRET], "Apprise cannot send"),
        ([f"json://127.0.0.1/{SECRET}\nmore"], "one line"),
        ([f"json://127.0.0.1/{SECRET}", "--project", "nowhere"], 'no project "nowhere"'),
        (["--remove", f"json://127.0.0.1/{SECRET}"], "no target has that URL"),
        (["--test"], "give the target's URL"),
    ],
)
def test_bad_input_is_refused_without_repeating_the_url(db, caplog, args, said):
    with pytest.raises(CommandError, match=said) as refusal:
        notify(*args)
    assert SECRET not in str(refusal.value) + caplog.text
    assert not Target.objects.exists()
