from typing import Any

from django.core.management import CommandParser

from scheduling.agents.tokens import find_team, issue_token, parse_scopes
from scheduling.management import base
from workflows.lookup import find_project


class Command(base.SiteCommand):
    help = "Print a new API token for an agent. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "projects",
            metavar="PROJECT",
            help="one key, several with commas, or @GROUP for a team's",
        )
        parser.add_argument("name", metavar="NAME", help="the agent's name")
        parser.add_argument(
            "--can",
            default="work,write",
            metavar="SCOPES",
            help="what it may do (default: %(default)s); an agent needs only work, "
            "and only a person's own token should have approve",
        )

    def handle(self, *, projects: str, name: str, can: str, **_: Any) -> None:
        found, team = [], None
        if projects.startswith("@"):
            team = find_team(projects.removeprefix("@"))
        else:
            found = [find_project(key.strip()) for key in projects.split(",")]
        secret = issue_token(name, found, parse_scopes(can), actor=self.actor, team=team)[1]
        self.stdout.write(secret)
