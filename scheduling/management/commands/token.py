from typing import Any

from django.core.management import CommandParser

from scheduling.agents.tokens import find_teams, issue_token, parse_scopes
from scheduling.management import base
from workflows.lookup import find_project


class Command(base.SiteCommand):
    help = "Print a new API token for an agent. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "projects",
            metavar="PROJECT",
            help="projects, as in shop,docs; or teams, as in @web,@api",
        )
        parser.add_argument("name", metavar="NAME", help="the agent's name")
        parser.add_argument(
            "--can",
            default="work,write",
            metavar="SCOPES",
            help="what the token may do (default: %(default)s); an agent needs only work, "
            "and only a person's own token should have approve",
        )

    def handle(self, *, projects: str, name: str, can: str, **_: Any) -> None:
        found, teams = [], []
        if "@" in projects:
            teams = find_teams(projects)
        else:
            found = [find_project(key.strip()) for key in projects.split(",")]
        secret = issue_token(name, found, parse_scopes(can), actor=self.actor, teams=teams)[1]
        self.stdout.write(secret)
