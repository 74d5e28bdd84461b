"""What the command is told: its standard input, and its TICKBOARD_* variables."""

from scheduling.runner.client import Json

# Linux refuses to start a program with a variable over 128 kB. Standard input is never cut.
_LONGEST_VARIABLE = 30_000
_FIELDS = ("key", "title", "description", "workflow", "column", "priority", "pr_url")


def brief(claim: Json) -> str:
    task = claim["task"]
    sections = [(f"# {task['key']}: {task['title']}", task["description"])]
    if task["files"]:
        sections.append(("## Files", "\n".join(task["files"])))
    if task["pr_url"]:
        sections.append(("## Pull request", task["pr_url"]))
    earlier = [(e["at"], f"## Output of {e['column']}, by {e['by']}", e) for e in task["outputs"]]
    earlier += [
        (e["at"], f"## Sent back from {e['column']}, by {e['by']}", e) for e in task["notes"]
    ]
    sections += [(heading, e["text"]) for _, heading, e in sorted(earlier, key=lambda x: x[0])]
    if task["last_error"]:
        sections.append(("## The last attempt's error", task["last_error"]))
    sections += [(f"## Step: {s['name'] or s['key']}", s["prompt"]) for s in claim["steps"]]
    return "\n\n".join(part for section in sections for part in section if part) + "\n"


def variables(claim: Json) -> dict[str, str]:
    task = claim["task"]
    values = {field: task[field] for field in _FIELDS} | {
        "project": claim["project"],
        "task": task["key"],
        "files": "\n".join(task["files"]),
        "depends_on": ",".join(task["depends_on"]),
        "steps": ",".join(step["key"] for step in claim["steps"]),
    }
    return {f"TICKBOARD_{name.upper()}": text[:_LONGEST_VARIABLE] for name, text in values.items()}
