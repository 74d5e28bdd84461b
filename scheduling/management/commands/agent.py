import math
import shutil
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.client.runner import tools
from scheduling.client.runner.git.messages import check_template
from scheduling.client.runner.git.repository import Repository
from scheduling.client.runner.git.steps import WorktreeExecutor
from scheduling.client.runner.loop import Runner
from scheduling.management import base, client
from workflows.exceptions import Invalid

_HOW = ("check", "setup", "check_retries", "squash", "commit_message")  # WorktreeExecutor's fields


class Command(base.SiteCommand):
    help = "Claim tasks with TICKBOARD_TOKEN, and run CMD for each. Put -- before CMD."

    def add_arguments(self, parser: CommandParser) -> None:
        client.add_url(parser)
        option = parser.add_argument
        option("--jobs", type=base.positive, default=1, metavar="N", help="tasks at once")
        option("--column", action="append", default=[], metavar="KEY", help="claim only there")
        option("--has", action="append", default=[], metavar="A,B", help="what tasks may need")
        option("--only-needed", action="store_true", help="leave work that needs nothing")
        option("--timeout", type=float, metavar="S", help="stop CMD, and fail, after S seconds")
        option("--lease", type=base.positive, default=60, metavar="S", help="the lease's length")
        option("--once", action="store_true", help="claim once, then exit")
        option("--use", choices=["claude", "codex"], help="run that tool; CMD is its arguments")
        option("--price", metavar="IN,OUT", help="of a million tokens, for --use codex")
        option("command", nargs="*", metavar="CMD")
        option = parser.add_argument_group("git").add_argument
        option(
            "--worktree",
            action="store_true",
            help="give each task a branch, and do merge and pull-request steps",
        )
        option(
            "--repo",
            action="append",
            default=[],
            metavar="PROJECT=PATH",
            help="a project's repository (default: the current one)",
        )
        option("--base", metavar="BRANCH", help="where tasks merge (default: the current branch)")
        option("--remote", metavar="NAME", help="fetch from it, and push branches and merges to it")
        option("--setup", metavar="CMD", help="a shell command to run in each new worktree")
        option("--check", metavar="CMD", help="a shell command that must pass before a merge")
        option("--check-retries", type=int, default=0, metavar="N", help="more tries of the check")
        option("--squash", action="store_true", help="merge each task as one commit")
        option("--commit-message", metavar="TEMPLATE", help="with {key} and {title}")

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
        executor = _executor(options)
        if executor:
            command = [str(Path(program).absolute()), *command[1:]]  # it will run in other folders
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
        )
        runner.run(options["jobs"])


def _tool(name: str | None, price: str | None) -> tools.Tool | None:
    if name == "codex":
        return tools.Codex(_price(price))
    if price is not None:
        raise Invalid("--price needs --use codex; other commands report their own cost")
    if name == "claude":
        return tools.Claude()
    return None


def _price(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    refusal = Invalid(f'--price takes two prices, such as 1.25,10, not "{text}"')
    try:
        taken, given = map(float, text.split(","))
    except ValueError:
        raise refusal from None
    if not (0 <= taken < math.inf and 0 <= given < math.inf):
        raise refusal
    return taken, given


def _executor(options: dict[str, Any]) -> WorktreeExecutor | None:
    if not options["worktree"]:
        for name in ("repo", "base", "remote", *_HOW):
            if options[name]:
                raise Invalid(f"--{name.replace('_', '-')} needs --worktree")
        return None
    if not shutil.which("git"):
        raise Invalid("--worktree needs git, which is not on PATH")
    if options["check_retries"] < 0:
        raise Invalid("--check-retries must be 0 or more")
    if options["commit_message"] is not None:
        check_template(options["commit_message"])
    repositories = {}
    for pair in options["repo"]:
        project, _, path = pair.partition("=")
        if not project or not path:
            raise Invalid(f'--repo takes PROJECT=PATH, not "{pair}"')
        folder = Path(path).expanduser()
        repositories[project] = Repository.open(folder, options["base"], options["remote"])
    default = _default(options, list(repositories.values()))
    return WorktreeExecutor(repositories, default, **{name: options[name] for name in _HOW})


def _default(options: dict[str, Any], given: list[Repository]) -> Repository | None:
    """The current repository, unless it was given to a project."""
    try:
        current = Repository.open(Path.cwd(), options["base"], options["remote"])
    except Invalid:
        if not given:
            raise
        return None
    if any(each.locks.samefile(current.locks) for each in given):
        return None
    return current
