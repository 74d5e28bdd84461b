from typing import Any

from django.core.management import CommandParser

from scheduling.flow.trials import describe_trials
from scheduling.management import base
from workflows.locks import consistent_reads
from workflows.lookup import find_project


class Command(base.SiteCommand):
    help = "Show what each trial has found, ended ones included."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", nargs="?", metavar="PROJECT", help="default: all projects")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *, project: str | None, json: bool, **_: Any) -> None:
        projects = None
        if project is not None:
            projects = [find_project(project).pk]
        with consistent_reads():
            trials = describe_trials(projects)
        if json:
            self.print_json(trials)
        elif trials:
            self.say("\n\n".join(map(_paragraph, trials)))
        else:
            self.say("There has been no trial. To start a trial, give a rule a share.")


def _paragraph(trial: dict[str, Any]) -> str:
    heading = f"{trial['rule']}, a rule of {trial['project'] or 'the site'}, at {trial['share']}%"
    if trial["restarted"]:
        heading += ", begun afresh at the upgrade"
    if trial["ended"]:
        heading += ", ended"
    ours, theirs = (f"{arm['counted']:,} of {arm['tasks']:,}" for arm in trial["arms"].values())
    return (
        f"{heading}\n  {trial['summary']}\n  Tasks counted: {ours} in the share, {theirs} "
        "outside it."
    )
