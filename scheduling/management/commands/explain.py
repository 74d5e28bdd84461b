from typing import Any

from django.core.management import CommandParser

from scheduling.management import base
from scheduling.readers.explain import Explanation
from scheduling.readers.obligations import approval_in_words, requirements_in_words
from scheduling.teams import SITE
from scheduling.texts import task_named
from workflows.locks import consistent_reads
from workflows.lookup import find_project, find_tasks
from workflows.selection import resolve_workflow


class Command(base.SiteCommand):
    help = "Say why a task follows its workflow, what is required of it, and why it waits."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project", metavar="PROJECT")
        parser.add_argument("task", metavar="TASK")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *, project: str, task: str, json: bool, **_: Any) -> None:
        found = find_project(project)
        with consistent_reads():
            explanation, [row] = Explanation(found.pk, SITE), find_tasks(found, [task])
            [facts] = explanation.describe([row])
            workflow = resolve_workflow(row, explanation.selections).workflow
            owed = requirements_in_words(row, explanation.selections)
            owed += approval_in_words(row, explanation.selections, facts["waiting"])
        if json:
            self.print_json(facts)
            return
        self.say(f"{facts['key']} {facts['title']}")
        self.say(f"Workflow: {workflow.title}. {facts['why_workflow']}")
        for sentence in owed:
            self.say(sentence)
        self.say(f"Column: {facts['column']}")
        if cancelled := facts["cancelled"]:
            self.say(f"Cancelled by {cancelled['by']}: {cancelled['note']}".removesuffix(": "))
        for wait in facts["waiting"]:
            self.say(f"Waiting: {wait['text']}")
        if facts["root_blocker"]:
            self.say(f"Held up by: {task_named(facts['root_blocker']['task'])}")
