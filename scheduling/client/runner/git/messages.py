"""What the runner writes of a task: its commits' messages, and its pull request."""

import re
from dataclasses import dataclass

from scheduling import texts
from scheduling.client.runner.brief import fenced
from scheduling.client.server import Json
from workflows.exceptions import Invalid

_FIELD = re.compile(r"\{(\w*)\}")
_LONGEST_TITLE, _LONGEST_PART, _LONGEST_BODY = 256, 10_000, 60_000  # GitHub takes 65,536


def check_template(template: str, what: str) -> None:
    if not template.strip():
        raise Invalid(f"{what} is empty")
    for name in _FIELD.findall(template):
        if name not in ("key", "title"):
            raise Invalid(f"{what} takes {{key}} and {{title}}, not {{{name}}}")


@dataclass(frozen=True)
class Messages:
    task: Json
    template: str | None

    @property
    def work(self) -> str:
        template = self.template or "{key}: {title}"
        return _FIELD.sub(lambda field: texts.one_line(self.task[field[1]]), template)

    def update(self, branch: str) -> str:
        if self.template:
            return self.work
        return f"Bring {branch} up to date"

    @property
    def merge(self) -> str:
        if self.template:
            return self._closing(self.work)
        return self._closing(f"Merge {self.work}")

    @property
    def squash(self) -> str:
        return self._closing(self.work)

    @property
    def title(self) -> str:
        return self.work.partition("\n")[0][:_LONGEST_TITLE]

    @property
    def description(self) -> str:
        """Texts are fenced, so that none of them mentions anybody or closes an issue."""
        last_outputs = {entry["column"]: entry["text"] for entry in self.task["outputs"]}
        sections = [("Task", self.task["description"]), *last_outputs.items()]
        body = ""
        for heading, text in sections:
            part = f"### {heading.capitalize()}\n\n{fenced(texts.fit(text, _LONGEST_PART))}\n\n"
            if text and len(body + part) <= _LONGEST_BODY:
                body += part
        return self._closing(body.strip()).strip()

    def _closing(self, text: str) -> str:
        """A bare number would close that issue of whichever repository gets the commit."""
        repository = self.task["issue_repository"] or self.task["repository"]
        if self.task["github_issue"] and repository:
            return f"{text}\n\nCloses {repository}#{self.task['github_issue']}"
        return text
