from typing import Any

from django.core.management import CommandParser

from scheduling.edits.configs import ConfigEdit, save_project
from scheduling.management import base


class Command(base.Command):
    help = "Create or update a project."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("key", metavar="KEY")
        parser.add_argument("--name", help="the name shown in the admin")
        parser.add_argument("--max-concurrent", type=int, metavar="N", help="tasks in work at once")
        parser.add_argument("--default-workflow", metavar="W", help="for tasks with no selection")
        parser.add_argument(
            "--max-send-backs", type=int, metavar="N", help="by agents, before a task is paused"
        )
        parser.add_argument(
            "--repository", metavar="OWNER/NAME", help='where a merge stands for approval ("": any)'
        )
        state = parser.add_mutually_exclusive_group()
        state.add_argument("--pause", action="store_true", help="release no task until resumed")
        state.add_argument("--resume", action="store_true", help="release tasks again")

    def handle(self, *, key: str, pause: bool, resume: bool, **options: Any) -> None:
        edit = ConfigEdit(
            name=options["name"],
            default_workflow=options["default_workflow"],
            max_concurrent=options["max_concurrent"],
            max_send_backs=options["max_send_backs"],
            repository=options["repository"],
            paused=pause if pause or resume else None,
        )
        config = save_project(key, edit, actor=self.actor).config
        facts = [
            f"default workflow {config.default_workflow.key}",
            f"at most {config.max_concurrent} in work",
        ]
        if edit.max_send_backs is not None:
            facts.append(f"a task is paused at send-back {config.max_send_backs}")
        if config.repository:
            facts.append(f"repository {config.repository}")
        if config.paused:
            facts.append("paused")
        self.say(f"{key}: {', '.join(facts)}")
