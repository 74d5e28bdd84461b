"""Which merged pull request stands for a person's approval."""

from datetime import datetime

from django.utils import timezone

from scheduling.models import Branch, Event
from scheduling.readers import github
from workflows.definition import WorkflowSpec
from workflows.models import ProjectConfig, Task


def objection(task: Task, workflow: WorkflowSpec, answer: github.Answer) -> str:
    """Why this merge approves nothing, or "" if it does."""
    branch = Branch.objects.filter(task=task).defer("diff").first() or Branch()
    base = branch.base or answer.default_branch
    if base and answer.base and answer.base != base:
        return f"Its pull request was merged into {answer.base}, not {base}, so a person decides"
    if branch.name and answer.head and answer.head != branch.name:
        return f"Its pull request merged {answer.head}, not {branch.name}, so a person decides"
    if branch.commit and branch.commit != answer.contains:
        other = f"{answer.tip[:8] or 'other code'}, not its latest commit {branch.commit[:8]}"
        return f"Its pull request merged {other}, so a person decides"
    if task.pr_imported:
        return ""
    wanted = ProjectConfig.objects.get(project=task.project_id).repository
    # A repository that has moved counts under either name.
    places = filter(None, map(github.locate, (task.pr_url, answer.moved_to)))
    names = [name for name, _ in places]
    if wanted and wanted.lower() not in [name.lower() for name in names]:
        return f"Its pull request was merged in {names[-1]}, not in {wanted}, so a person decides"
    began = _work_began(task, workflow).replace(microsecond=0)  # GitHub tells whole seconds
    if answer.merged_at and answer.merged_at < began:
        when = f"{timezone.localtime(answer.merged_at):%Y-%m-%d %H:%M %Z}"
        return f"Its pull request was merged on {when}, before its work began, so a person decides"
    return ""


def _work_began(task: Task, workflow: WorkflowSpec) -> datetime:
    """When it first entered a working or review column, since it was last finished."""
    columns = {column.key: column for column in workflow.columns}
    arrivals = task.events.filter(kind__in=[Event.Kind.CREATED, Event.Kind.MOVED]).order_by("id")
    began = None
    for at, origin, target in arrivals.values_list("at", "column", "target"):
        column = columns.get(target or origin)
        if column and column.terminal:
            began = None
        elif column and column.active:
            began = began or at
    return began or task.entered_at
