import math
import os
import shutil
from argparse import BooleanOptionalAction
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.client.runner import tools
from scheduling.client.runner.git.checkouts import Checkouts
from scheduling.client.runner.git.executor import Executor
from scheduling.client.runner.git.messages import check_template
from scheduling.client.runner.git.repository import Repository
from scheduling.client.runner.git.settings import WorkSettings
from scheduling.client.runner.loop import Runner
from scheduling.management import base, client
from workflows.exceptions import Invalid

_SETTINGS = ("check", "setup", "check_retries", "squash", "commit_message")
_NEED_A_REPOSITORY = ("worktree", "base", "remote", "check", "setup", "commit_message")


class Command(base.SiteCommand):
    help = "Claim tasks with TICKBOARD_TOKEN, and run CMD for each. Put -- before CMD."

    def add_arguments(self, parser: CommandParser) -> None:
        client.add_url(parser)
        option = parser.add_argument
        option(
            "--jobs",
            type=base.positive,
            default=1,
            metavar="N",
            help="how many tasks to work on at once",
        )
        option(
            "--column",
            action="append",
            default=[],
            metavar="KEY",
            help="claim only tasks in this column; may be repeated",
        )
        option(
            "--has",
            action="append",
            default=[],
            metavar="A,B",
            help="what this agent has that tasks may need, such as gpu",
        )
        option("--only-needed", action="store_true", help="skip tasks that have no needs")
        option("--timeout", type=float, metavar="S", help="stop CMD, and fail, after S seconds")
        option(
            "--lease",
            type=base.positive,
            default=60,
            metavar="S",
            help="how many seconds a claim lasts between heartbeats",
        )
        option("--once", action="store_true", help="do at most one task, then exit")
        option(
            "--use", choices=["claude", "codex"], help="run this tool, with CMD as its arguments"
        )
        option(
            "--price",
            metavar="IN,OUT[,CACHED]",
            help="the prices of a million tokens, for --use codex",
        )
        option(
            "--pass-env",
            action="append",
            default=[],
            metavar="NAME",
            help="let CMD see this secret environment variable",
        )
        option("command", nargs="*", metavar="CMD")
        option = parser.add_argument_group("git").add_argument
        option(
            "--worktree",
            action="store_true",
            help="give each task a branch, even if its workflow never merges",
        )
        option(
            "--repo",
            action="append",
            default=[],
            metavar="PROJECT=PATH",
            help="a project's repository (default: the current repository)",
        )
        option("--repos", type=Path, metavar="DIR", help="a folder of the projects' repositories")
        option(
            "--base", metavar="BRANCH", help="where new tasks start (default: the current branch)"
        )
        option(
            "--remote",
            metavar="NAME",
            help="the git remote to fetch from, and to push branches and merges to",
        )
        option("--setup", metavar="CMD", help="a shell command to run in each new worktree")
        option("--check", metavar="CMD", help="a shell command that a task's code must pass")
        option(
            "--check-retries",
            type=int,
            default=0,
            metavar="N",
            help="how many times to retry a check that fails",
        )
        option(
            "--squash",
            action=BooleanOptionalAction,
            default=True,
            help="merge each task as one commit",
        )
        option(
            "--commit-message",
            metavar="TEMPLATE",
            help="the message of each commit; it may contain {key} and {title}",
        )

    def handle(self, *, command: list[str], timeout: float | None, **options: Any) -> None:
        server = client.server_at(options["url"])
        tool = _tool(options["use"], options["price"])
        if tool:
            command = tool.command(command)
        if not command:
            raise Invalid("give a command after --, or --use claude, or --use codex")
        program = shutil.which(command[0])
        if not program:
            raise Invalid(f'"{command[0]}" is no program on PATH; CMD is run with no shell')
        if timeout is not None and not timeout > 0:
            raise Invalid("--timeout must be more than 0")
        has = [name.strip() for name in ",".join(options["has"]).split(",") if name.strip()]
        if options["only_needed"] and not has:
            raise Invalid("--only-needed needs --has")
        for name in options["pass_env"]:
            if name not in os.environ:
                shown = name.partition("=")[0]  # never a value
                raise Invalid(f'--pass-env: no variable "{shown}" is set; give its name alone')
        passed_env = {name: os.environ[name] for name in options["pass_env"]}
        executor = self._executor(options, passed_env)
        command = [str(Path(program).absolute()), *command[1:]]  # it may run in other folders
        runner = Runner(
            server,
            command,
            options["column"],
            options["lease"],
            timeout,
            options["once"],
            executor,
            tool=tool,
            has=has,
            only_needed=options["only_needed"],
            passed_env=passed_env,
        )
        runner.run(options["jobs"])

    def _executor(self, options: dict[str, Any], passed_env: dict[str, str]) -> Executor:
        if options["check_retries"] < 0:
            raise Invalid("--check-retries must be 0 or more")
        if options["commit_message"] is not None:
            check_template(options["commit_message"], "--commit-message")
        settings = WorkSettings(**{name: options[name] for name in _SETTINGS})
        opener = partial(
            Repository.open, base=options["base"], remote=options["remote"], passed_env=passed_env
        )
        named = {}
        for pair in options["repo"]:
            project, _, path = pair.partition("=")
            if not project or not path:
                raise Invalid(f'--repo takes PROJECT=PATH, not "{pair}"')
            named[project] = opener(Path(path).expanduser())
        if options["repos"]:
            found = self._repositories_in(options["repos"].expanduser(), opener)
            return Executor(Checkouts(named, None, found), settings, options["worktree"])
        try:
            current = opener(Path.cwd())
        except Invalid as error:  # which only matters to a task that needs a worktree
            if not named and any(options[name] for name in _NEED_A_REPOSITORY):
                raise
            return Executor(Checkouts(named, None), settings, options["worktree"], str(error))
        is_given = any(each.locks.samefile(current.locks) for each in named.values())
        checkouts = Checkouts(named, None if is_given else current)
        return Executor(checkouts, settings, options["worktree"])

    def _repositories_in(self, folder: Path, opener: partial[Repository]) -> list[Repository]:
        found = []
        for mark in sorted(folder.glob("*/.git")):
            try:
                found.append(opener(mark.parent))
            except Invalid as error:
                self.stderr.write(f"tickboard agent: left out, since {error}")
        if not found:
            raise Invalid(f"--repos: no folder in {folder} is a usable git repository")
        return found


def _tool(name: str | None, price: str | None) -> tools.Tool | None:
    if name == "codex":
        return tools.Codex(_price(price))
    if price is not None:
        raise Invalid("--price needs --use codex; other commands report their own cost")
    if name == "claude":
        return tools.Claude()
    return None


def _price(text: str | None) -> tools.Price | None:
    if text is None:
        return None
    refusal = Invalid(f'--price takes two prices or three, such as 1.25,10,0.125, not "{text}"')
    try:
        prices = [float(part) for part in text.split(",")]
    except ValueError:
        raise refusal from None
    if len(prices) not in (2, 3) or not all(0 <= price < math.inf for price in prices):
        raise refusal
    if len(prices) == 2:
        prices.append(prices[0])
    return tools.Price(*prices)
