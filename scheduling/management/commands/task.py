import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from scheduling.client import words
from scheduling.client.server import Json
from scheduling.client.tasks import Name, Tasks
from scheduling.management import base, client, import_flags
from scheduling.texts import counted
from scheduling.userfiles import check_size, read_bytes
from workflows import limits
from workflows.exceptions import Refused

FINISHED_SHOWN = 100
_ADDED = ("title", "description", "labels", "priority", "depends_on", "needs", "parent", "epic")
_DIFF_COLOURS = {
    "+++": "bold",
    "---": "bold",
    "diff ": "bold",
    "+": "green",
    "-": "red",
    "@@": "cyan",
}


class Command(base.SiteCommand):
    help = "List, add, import, show and approve tasks from any machine, with TICKBOARD_TOKEN."

    def add_arguments(self, parser: CommandParser) -> None:
        client.add_url(parser)
        verbs = parser.add_subparsers(dest="verb", required=True)

        def verb(name: str, text: str, *positionals: str) -> ArgumentParser:
            one = verbs.add_parser(name, help=text, description=text)
            for positional in positionals:
                one.add_argument(positional, metavar=positional.upper())
            one.add_argument("--url", default=SUPPRESS, metavar="U", help="the server")
            one.add_argument("--json", action="store_true", help="print JSON")
            return one

        option = verb("list", "list tasks, the open ones first").add_argument
        option("project", nargs="?", metavar="PROJECT", help="default: all of the token's projects")
        option("--needs-person", action="store_true", help="only tasks that wait for a person")
        option("--label", metavar="L", help="only tasks with this label")
        option("-q", metavar="TEXT", help="words of a key, title, label or file")
        option("--parent", metavar="KEY", help="only the children of this task")
        option(
            "--all",
            action="store_true",
            help=f"list every finished task, not just {FINISHED_SHOWN}",
        )
        option = verb("add", "add a task", "project", "title").add_argument
        option("--description", metavar="D")
        option("--label", action="append", dest="labels", metavar="L", help="may be repeated")
        option("--priority", metavar="P", help="urgent, high, normal or low")
        option(
            "--depends-on", action="append", metavar="K", help="KEY or PROJECT/KEY; may be repeated"
        )
        option("--parent", metavar="KEY", help="the task that the new task is part of")
        option(
            "--epic",
            action="store_true",
            default=None,
            help="make it an epic, which finishes when its children have",
        )
        option("--needs", action="append", metavar="A,B", help="what its agent must have")
        text = "import a task file or a tracker's export; - is standard input"
        import_flags.add_import_flags(verb("import", text, "project", "file"))
        verb("show", "say where PROJECT/KEY stands, and why it waits", "task")
        diff = verb("diff", "print a task's changed files and its diff", "task")
        diff.add_argument("path", nargs="?", metavar="PATH", help="only this file or folder")
        approve = verb("approve", "approve a task", "task")
        approve.add_argument("--commit", metavar="C", help="the commit that `task diff` showed")
        cancel = verb("cancel", "end a task, with nothing merged", "task")
        cancel.add_argument("note", nargs="?", metavar="NOTE", help="why it is cancelled")
        cancel.add_argument("--children", action="store_true", help="cancel its open children too")
        for acting in (
            approve,
            cancel,
            verb("send-back", "have a task's work done again", "task", "note"),
            verb("answer", "answer an agent's question about a task", "task", "note"),
        ):
            acting.add_argument(
                "--version",
                type=base.positive,
                metavar="N",
                help="act only if the task is still at this version, which `task show` prints",
            )

    def handle(self, *, verb: str, url: str, json: bool, **options: Any) -> None:
        tasks = Tasks(client.server_at(url))
        answer: Any
        if verb == "list":
            answer = self._find(tasks.find if json else tasks.lines, options)
        elif verb == "add":
            answer = tasks.add(options["project"], **{name: options[name] for name in _ADDED})
        elif verb == "import":
            flags = {name: options[name] for name in import_flags.NAMES}
            name, data = _read(options["file"])
            answer = tasks.import_file(options["project"], data, name=name, **flags)
        else:
            unseen = verb == "approve" and not (options["version"] or options["commit"])
            if unseen and sys.stdin.isatty() and not json:
                options["version"] = self._confirm(tasks, Name.read(options["task"]))
            answer = _about_one(tasks, verb, Name.read(options["task"]), options)
        if json:
            self.print_json(answer)
        else:
            self._print(verb, answer)

    def _print(self, verb: str, answer: Any) -> None:
        if verb == "list":
            self._print_list(answer)
        elif verb == "import":
            for line in answer["summary"]:
                self.say(line)
        elif verb == "show":
            self._print_task(answer)
        elif verb == "diff":
            self._print_diff(answer)
        else:
            self.say(words.summary(answer))

    def _confirm(self, tasks: Tasks, name: Name) -> int:
        """Show what would be approved, and ask. Returns the version that was shown."""
        task = tasks.show(name)
        code = words.narrowed(tasks.diff(name), None)
        self._print_task(task)
        if code["commit"]:
            self._print_diff(code)
        self.stdout.write(f"Approve {name}? [y/N] ", ending="")
        self.stdout.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refused(f"{name} was not approved")
        return int(task["version"])

    def _find(
        self, find: Callable[..., tuple[list[Json], int]], options: dict[str, Any]
    ) -> list[Json]:
        filters = {name: options[name] for name in ("needs_person", "label", "q", "parent")}
        found, _ = find(options["project"], None, finished=False, **filters)
        if options["needs_person"]:
            return found
        most = None if options["all"] else FINISHED_SHOWN
        finished, count = find(options["project"], most, finished=True, **filters)
        if count > len(finished):
            self.stderr.write(
                f"{counted(count - len(finished), 'finished task')} left out; add --all"
            )
        return found + finished

    def _print_list(self, found: list[Json]) -> None:
        if not found:
            self.say("No task matches.")
            return
        rows = []
        for task in found:
            state = base.Coloured(words.standing(task), _colour(task))
            rows.append([Name.of(task), task["title"], task["column"], task["priority"], state])
        self.print_table(["Task", "Title", "Column", "Priority", "State"], rows)

    def _print_task(self, task: Json) -> None:
        lines = [base.Coloured(f"{Name.of(task)} {task['title']}", "bold")]
        for heading, text in words.facts(task):
            colour = _colour(task) if heading == "State" else ""
            lines.append(base.Coloured(f"{heading + ':':14}{text}", colour))
        for heading, text in words.passages(task):
            lines += [base.Coloured(f"\n{heading}", "bold"), base.Coloured(text, "")]
        self.print_lines(lines)

    def _print_diff(self, code: Json) -> None:
        if code["commit"]:
            self.print_lines([base.Coloured(f"commit {code['commit']}", "yellow")])
        if code["files"]:
            self.print_lines(base.Coloured(line, "") for line in words.file_counts(code))
        self.print_lines(base.Coloured(line, "yellow") for line in words.diff_warnings(code))
        if not code["diff"]:
            self.stderr.write("No diff has been reported.")
            return
        lines = code["diff"].removesuffix("\n").split("\n")
        self.print_lines(base.Coloured(line, _diff_colour(line)) for line in lines)


def _read(file: str) -> tuple[str, bytes]:
    if file == "-":
        return "standard input", check_size(sys.stdin.buffer.read(limits.FILE_BYTES + 1))
    return Path(file).name, check_size(read_bytes(Path(file)))


def _about_one(tasks: Tasks, verb: str, name: Name, options: dict[str, Any]) -> Json:
    match verb:
        case "show":
            return tasks.show(name)
        case "diff":
            return words.narrowed(tasks.diff(name), options["path"])
        case "approve":
            return tasks.approve(name, options["version"], options["commit"])
        case "send-back":
            return tasks.send_back(name, options["note"], options["version"])
        case "cancel":
            given = {field: options[field] for field in ("note", "version", "children")}
            return tasks.act(name, verb, **given)
        case _:
            return tasks.act(name, verb, note=options["note"], version=options["version"])


def _colour(task: Json) -> str:
    if task["finished"]:
        return "red" if task["cancelled"] else "dim"
    if task["awaiting_approval"] or task["question"] or task["paused"]:
        return "yellow"
    return "" if task["waiting"] else "green"


def _diff_colour(line: str) -> str:
    return next((colour for start, colour in _DIFF_COLOURS.items() if line.startswith(start)), "")
