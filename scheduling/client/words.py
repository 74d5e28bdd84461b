"""A task's JSON as text, for a person or a model."""

import shlex
from collections.abc import Iterator

from scheduling import patches, texts
from scheduling.client.server import Json
from scheduling.client.tasks import Name
from scheduling.texts import counted, first_few, one_line
from workflows.exceptions import NotFound


def standing(task: Json) -> str:
    """Why it waits, or that it does not."""
    if task["cancelled"]:
        return f"Cancelled by {task['cancelled']['by']}"
    if task["finished"]:
        return "Finished"
    return ". ".join(wait["text"] for wait in task["waiting"]) or "An agent is working on it"


def summary(task: Json) -> str:
    where = f"{Name.of(task)} is in {task['column']}, at version {task['version']}"
    children = f" Its children: {_progress(task['children'])}." if task["children"] else ""
    return f"{where}. {standing(task)}.{children}"


def facts(task: Json) -> Iterator[tuple[str, str]]:
    """Those of a task's short facts that it has, each under its heading."""
    approved, root = task["approved"], task["root_blocker"]
    every = {
        "Column": task["column"],
        "State": standing(task),
        "Held up by": root and f"{root['task']}, in {root['column']}",
        "Version": task["version"],
        "Workflow": f"{task['workflow']}. {task['why_workflow']}",
        "Priority": task["priority"],
        "Labels": ", ".join(task["labels"]),
        "Needs": ", ".join(task["needs"]),
        "Depends on": ", ".join(task["depends_on"]),
        "Also linked": ", ".join(task["unplaced_links"]),
        "Parent": task["parent"],
        "Epic": task["epic"] and "yes",
        "Children": task["children"] and _progress(task["children"]),
        "Requirements": ", ".join(task["requirements"]),
        "Approved": approved and f"by {approved['by']}, at {approved['at']}",
        "Branch": task["branch"],
        "Commit": task["commit"],
        "Pull request": task["pr_url"],
        "Cost": task["cost"],
        "Unknown cost": task["cost_unknown"] and "at least one attempt reported no cost",
    }
    return ((heading, str(value)) for heading, value in every.items() if value)


def _progress(children: Json) -> str:
    done = children["finished"] - children["cancelled"]
    cancelled = f", {children['cancelled']} cancelled" if children["cancelled"] else ""
    return f"{done} of {children['count']} done{cancelled}, at a cost of {children['cost']:,.2f}"


def passages(task: Json) -> Iterator[tuple[str, str]]:
    """Its long texts: of the reports, the latest from each column; of the notes, the last one."""
    every = {"Question": task["question"], "Description": task["description"]}
    every |= {f"Report from {entry['column']}": entry["text"] for entry in task["outputs"]}
    if task["cancelled"]:
        every["Why it was cancelled"] = task["cancelled"]["note"]
    notes = [entry["text"] for entry in task["notes"] if entry["kind"] != "question"]
    if notes:
        every["Last note"] = notes[-1]
    if task["failures"]:
        every["Last error"] = task["last_error"]
    return ((heading, text) for heading, text in every.items() if text)


def narrowed(code: Json, path: str | None) -> Json:
    """A task's code with a count for every file; with `path`, only that file or folder."""
    files = patches.changed_files(code["diff"], code["files"], code["changed_files"])
    if path:
        wanted = path.removeprefix("./").rstrip("/")
        files = [file for file in files if f"{file.path}/".startswith(f"{wanted}/")]
        if not files:
            raise NotFound(f'the task changed no file at "{one_line(path)}"')
    counts = [file._asdict() | {"shown": file.patch is not None} for file in files]
    return code | {
        "files": [{name: each[name] for name in each if name != "patch"} for each in counts],
        "diff": "".join(file.patch.text for file in files if file.patch),
    }


def file_counts(code: Json) -> Iterator[str]:
    """The totals, and then a line for each file."""
    files = code["files"]
    added, removed = (sum(file[name] for file in files) for name in ("added", "removed"))
    yield f"{counted(len(files), 'file')} changed, +{added:,} -{removed:,}"
    for file in files:
        remarks = " (generated)" * file["generated"] + " (left out)" * (not file["shown"])
        yield f"  {one_line(file['path'])} +{file['added']:,} -{file['removed']:,}{remarks}"


def diff_warnings(code: Json) -> Iterator[str]:
    """What a reviewer must know, and the diff does not show."""
    every = {
        "Left out of the diff for their size": [f["path"] for f in code["files"] if not f["shown"]],
        "Ignored or secret, so never merged": code["ignored_files"],
        "The agent's tool refused to do": code["permission_denials"],
    }
    if any(not file["shown"] for file in code["files"]) or texts.was_cut(code["diff"]):
        span = f"{code['base'] or 'HEAD'}...{(code['commit'] or code['branch'])[:40]}"
        every["This is not all of the change. To see it, run"] = [f"git diff {shlex.quote(span)}"]
    if code["check"] and not code["check"]["passed"]:
        every["The check failed on"] = [code["check"]["commit"]]
    return (one_line(f"{what}: {first_few(names, 20)}") for what, names in every.items() if names)
