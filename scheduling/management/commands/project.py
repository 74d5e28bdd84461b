from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.management import CommandParser

from scheduling.edits import Edit
from scheduling.edits.configs import Configure
from scheduling.edits.settings import GROUPS, SETTINGS
from scheduling.flow.units import amount
from scheduling.management.edits import EditCommand
from scheduling.texts import COST_UNIT, counted
from workflows.models import Change, ProjectConfig

_REMOVED = object()  # None is a flag that was not given


def or_none(parse: Callable[[str], object]) -> Callable[[str], object]:
    @wraps(parse, updated=())  # argparse's error names the type
    def parsed(text: str) -> object:
        return _REMOVED if text.lower() == "none" else parse(text)

    return parsed


class Command(EditCommand):
    help = "Create or update a project."
    reports = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("key", metavar="KEY")
        parser.add_argument("--name", help="the name shown in the admin")
        parser.add_argument("--max-concurrent", type=int, metavar="N", help="tasks in work at once")
        count: dict[str, Any] = {"type": or_none(int), "metavar": "N|none"}
        parser.add_argument(
            "--max-in-review", **count, help="no new task starts while N tasks are in review"
        )
        parser.add_argument("--urgent-slots", **count, help="further slots, for urgent tasks")
        parser.add_argument(
            "--default-workflow",
            metavar="W",
            help="for tasks whose workflow no rule or person has chosen",
        )
        parser.add_argument(
            "--max-send-backs",
            type=int,
            metavar="N",
            help="pause a task when agents have sent it back N times in a row",
        )
        parser.add_argument(
            "--repository",
            metavar="OWNER/NAME",
            help='only a pull request that is merged in this repository approves a task ("": any)',
        )
        parser.add_argument(
            "--budget",
            type=or_none(float),
            metavar="N|none",
            help=f"the most that agents may spend in a month. {COST_UNIT}",
        )
        parser.add_argument(
            "--max-task-cost",
            type=or_none(float),
            metavar="N|none",
            help="pause a task that has cost more than N",
        )
        parser.add_argument(
            "--team",
            type=or_none(str),
            metavar="GROUP|none",
            help="the group that runs the project",
        )
        parser.add_argument(
            "--viewers",
            type=or_none(str),
            metavar="GROUP|none",
            help="a group that may only view the project",
        )
        state = parser.add_mutually_exclusive_group()
        state.add_argument("--pause", action="store_true", help="let no task start or move on")
        state.add_argument("--resume", action="store_true", help="end the pause")
        super().add_arguments(parser)

    def edit(self, **options: Any) -> Edit:
        if options["pause"] or options["resume"]:
            options["paused"] = options["pause"]
        names = ["name", "default_workflow", *SETTINGS]
        self.key = options["key"]
        self.values = {name: options[name] for name in names if options.get(name) is not None}
        self.values |= {name: None for name, value in self.values.items() if value is _REMOVED}
        return Configure(self.key, self.values, create=True)

    def done(self, changes: list[Change]) -> None:
        config = ProjectConfig.objects.get(project__key=self.key)
        facts = [
            f"default workflow {config.default_workflow.title}",
            f"at most {counted(config.max_concurrent, 'task')} in work",
        ]
        if config.urgent_slots:
            facts.append(f"{config.urgent_slots} more if urgent")
        if config.max_in_review:
            facts.append(
                f"no new task starts with {counted(config.max_in_review, 'task')} in review"
            )
        if "max_send_backs" in self.values:
            facts.append(f"a task is paused after {counted(config.max_send_backs, 'send-back')}")
        if config.repository:
            facts.append(f"repository {config.repository}")
        if config.budget is not None:
            facts.append(f"a budget of {amount(config.budget)} a month")
        if config.max_task_cost is not None:
            facts.append(f"a task is paused past a cost of {amount(config.max_task_cost)}")
        facts += [f"{name} {getattr(config, name)}" for name in GROUPS if getattr(config, name)]
        if config.paused:
            facts.append("paused")
        self.say(f"{self.key}: {'; '.join(facts)}")
        if self.values.get("budget") or self.values.get("max_task_cost"):
            self.say(COST_UNIT)
