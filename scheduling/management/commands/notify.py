import sys
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db.models import Count

from scheduling.management import base
from scheduling.models import Target
from scheduling.notifications import targets
from scheduling.notifications.dispatcher import record_outcome
from workflows.exceptions import Invalid
from workflows.lookup import find_project
from workflows.models import Project


class Command(base.SiteCommand):
    help = "Add or remove an Apprise URL as a target of notifications. With no URL, list them."

    def add_arguments(self, parser: CommandParser) -> None:
        option = parser.add_argument
        option(
            "url",
            nargs="?",
            metavar="URL",
            help="an Apprise URL, or - to read it from standard input",
        )
        option(
            "--project",
            metavar="KEY",
            help="send only this project's notices (default: those of every project)",
        )
        option("--name", default="", help="a name for the target, as its URL is never shown")
        option("--json", action="store_true", help="print the targets as JSON")
        either = parser.add_mutually_exclusive_group()
        either.add_argument(
            "--test", action="store_true", help="send a test message before adding the target"
        )
        either.add_argument("--remove", action="store_true", help="remove it")

    def handle(self, *, url: str | None, test: bool, remove: bool, **options: Any) -> None:
        if url is None:
            if test or remove or options["project"] or options["name"]:
                raise Invalid("give the target's URL")
            self._list(options["json"])
            return
        if url == "-":
            url = sys.stdin.readline()
        project = None
        if options["project"] is not None:
            project = find_project(options["project"])
        if remove:
            found = targets.find_targets(url, project)
            targets.remove_targets(found)
            said = "removed " + ", ".join(str(target) for target in found)
        else:
            said = _add(url, project, options["name"], test)
        if options["json"]:
            self._list(as_json=True)
        else:
            self.say(said)

    def _list(self, as_json: bool) -> None:
        found = Target.objects.select_related("project").annotate(waiting=Count("notices"))
        rows = [_describe(target) for target in found.order_by("id")]
        if as_json:
            self.print_json(rows)
        elif rows:
            self.print_table(
                ["Target", "Project", "Waiting", "Last error"],
                [[r["name"], r["project"] or "all", r["waiting"], r["last_error"]] for r in rows],
            )
        else:
            self.say("There is no target yet; `tickboard notify URL --test` adds one.")


def _add(url: str, project: Project | None, name: str, test: bool) -> str:
    if test:
        error = targets.send_test(url)
        for known in Target.objects.filter(url=url.strip()):
            record_outcome(known.pk, error, [])
        if error:
            raise CommandError(f"the test did not arrive, so nothing was added: {error}")
    target, created = targets.add_target(url, project, name)
    if name and not created:
        targets.edit_target(target, name=name)
        target.name = name
    said = f"{target} is told about {project or 'every project'}"
    if test:
        said += ", and has received a test message"
    return said


def _describe(target: Any) -> dict[str, Any]:
    return {
        "id": target.pk,
        "name": str(target),
        "service": target.service,
        "project": target.project and target.project.key,
        "waiting": target.waiting,
        "last_sent_at": target.last_sent_at,
        "failing_since": target.failing_since,
        "last_error": target.last_error,
    }
