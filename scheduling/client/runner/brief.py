"""What the command is told: its standard input, and its TICKBOARD_* variables."""

import re
from collections.abc import Iterator
from pathlib import Path

from scheduling.client.server import Json
from scheduling.texts import one_line

# Linux refuses to start a program with a variable over 128 kB. Standard input is never cut.
_LONGEST_VARIABLE = 30_000
_FIELDS = ("key", "title", "description", "workflow", "column", "priority", "pr_url")

_HEADINGS = {
    "output": "Output of {column}, by {by}",
    "note": "Sent back from {column}, by {by}",
    "question": "Asked in {column}, by {by}",
    "answer": "Answered by {by}",
}
# A line that would begin a heading, or a block that swallows the headings after it.
_STRUCTURE = re.compile(r"(?:^|\r) {0,3}(?:#|```|~~~|<|[=-]+\s*$)", re.MULTILINE)

_UNMERGED = (
    "It finished with commits on {branch} that were never merged, so you may lack its code. "
    "If you need it and it is missing, ask."
)

_HOW_TO_REPORT = """\
What you print is kept as your report, and the task then goes on as a success, whatever the report
says. For any other outcome, write one JSON object to this file, which TICKBOARD_RESULT also names:

{result}

- `{{"send_back": "what must be fixed"}}` returns the task to the step that did the work. If you
  review it and it is not ready, you must do this.
- `{{"question": "what you need to know"}}` stops the task until a person replies. Then this step
  runs again, with the reply.
- `{{"tasks": [{{"title": "...", "description": "..."}}]}}` proposes further work, for a person to
  approve. If these are parts of this task, add `"wait": true`: this step then runs again once they
  are finished.
- `"output"` replaces what you printed, `"cost"` is a number, and `"needs_approval": true` has a
  person look before the task goes on. These may go with the others."""

Section = tuple[str, str]  # a heading, and its text


def brief(claim: Json, result: Path, setting: str = "") -> str:
    task = claim["task"]
    parts = [f"# {one_line(task['key'])}: {one_line(task['title'])}", as_text(task["description"])]
    for heading, text in _background(claim):
        parts += [f"## {one_line(heading)}", as_text(text)]
    if setting:
        parts += ["## Where you work", setting]
    for step in claim["steps"]:
        parts += [f"## Step: {one_line(step['name'] or step['key'])}", step["prompt"]]
    parts += ["## How to report", _HOW_TO_REPORT.format(result=result)]
    return "\n\n".join(part for part in parts if part) + "\n"


def as_text(text: str) -> str:
    """Fence the text if it could pass for a part of the brief."""
    if not _STRUCTURE.search(text):
        return text
    return fenced(text)


def fenced(text: str) -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}\n{text}\n{fence}"


def entries(task: Json) -> list[Json]:
    """The task's outputs, notes, questions and answers, oldest first."""
    return sorted(task["outputs"] + task["notes"], key=lambda entry: entry["at"])


def _background(claim: Json) -> Iterator[Section]:
    task = claim["task"]
    if task["files"]:
        yield "Files", "\n".join(task["files"])
    if task["pr_url"]:
        yield "Pull request", task["pr_url"]
    if task.get("unplaced_links"):
        yield "Issues that it depends on, which are not imported", "\n".join(task["unplaced_links"])
    for other in claim["dependencies"]:
        if other.get("unmerged"):
            heading = f"Dependency {other['key']} ({other['title']}): not merged"
            yield heading, _UNMERGED.format(branch=one_line(other["unmerged"]))
        for entry in other["outputs"]:
            heading = f"Dependency {other['key']} ({other['title']}): output of {entry['column']}"
            yield heading, entry["text"]
    for entry in entries(task):
        yield _HEADINGS[entry["kind"]].format_map(entry), entry["text"]
    if task["last_error"]:
        yield "The last attempt's error", task["last_error"]


def variables(claim: Json) -> dict[str, str]:
    task = claim["task"]
    values = {field: task[field] for field in _FIELDS} | {
        "project": claim["project"],
        "task": task["key"],
        "files": "\n".join(task["files"]),
        "labels": "\n".join(task["labels"]),
        "depends_on": ",".join(task["depends_on"]),
        "steps": ",".join(step["key"] for step in claim["steps"]),
    }
    return {f"TICKBOARD_{name.upper()}": text[:_LONGEST_VARIABLE] for name, text in values.items()}
