"""What `tickboard --help` prints."""

COMMANDS = {
    "From any machine, with TICKBOARD_URL and TICKBOARD_TOKEN": {
        "task": "List, add, show, approve and send back tasks",
        "agent": "Claim tasks, and run a coding agent or any command for each",
        "mcp": "Serve an assistant, such as Claude Code or Codex",
    },
    "Run the site": {
        "up": "Migrate, then run the web server and the cluster",
        "qcluster": "Run the cluster alone",
        "doctor": "Check a live installation",
        "backup": "Copy the SQLite database",
        "token": "Make an API token",
        "notify": "Add, remove or list the targets of notifications",
    },
    "Set up the site": {
        "project": "Create a project, or change its limits, budget or team",
        "apply": "Make workflows, rules and projects match a YAML file",
        "dump": "Write the present set-up as a YAML file",
    },
    "Tasks": {
        "import_tasks": "Import a task file, or a tracker's export",
        "export_tasks": "Write a project's tasks to a file",
        "tasks": "List a project's tasks, with why each waits",
        "explain": "Say why a task follows its workflow, and why it waits",
        "select": "Choose the workflow of tasks",
        "tick": "Run one full tick, or show what it would do",
    },
    "Workflows": {
        "workflows": "List the workflows",
        "import_workflow": "Import workflows from Fusion's files",
        "export_workflow": "Write a workflow as a Fusion file",
        "revisions": "List a workflow's revisions",
        "restore": "Bring back an earlier revision of a workflow",
        "delete_workflow": "Delete a workflow",
    },
    "Figures": {
        "forecast": "When work will be done, its cost, and what would help",
        "flow": "Cycle time, send-backs, failures and cost",
        "trials": "What each trial has found",
        "spend": "A month's spend, and the budgets",
    },
}


def usage() -> str:
    lines = ["Usage: tickboard COMMAND [--help]"]
    for heading, commands in COMMANDS.items():
        lines += ["", heading, *(f"  {name:17}{line}" for name, line in commands.items())]
    lines += ["", "Django's commands work too, such as migrate and changepassword."]
    lines.append("`tickboard help --commands` lists all commands.")
    return "\n".join(lines)
