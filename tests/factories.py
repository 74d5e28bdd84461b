"""Small boards, built through the same operations that users reach."""

from datetime import timedelta

from django.db import connection
from django.utils import timezone
from django_q.models import OrmQ

from scheduling import jobs
from scheduling.edits import commit
from scheduling.edits.configs import Configure
from scheduling.edits.rules import SetRules, read_rules
from scheduling.edits.selections import Switch
from scheduling.edits.settings import LIMITS, PROMPTS, OverrideKey
from scheduling.edits.undo import inverse
from scheduling.edits.workflows.deleting import DeleteWorkflows
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.files.fusion import read_import
from scheduling.readers.explain import Explanation
from scheduling.tasks import flags
from scheduling.tasks.approvals import Approver
from scheduling.tasks.edits import TaskEdit
from scheduling.tasks.saving import save_tasks
from scheduling.teams import SITE
from scheduling.tick import run_tick
from workflows.columns import ColumnSpec
from workflows.definition import StepSpec, WorkflowSpec
from workflows.models import Column, Project, Step
from workflows.rules import RuleSpec
from workflows.selection import SelectionCache
from workflows.traits import trait

INTAKE, WIP, REVIEW, COMPLETE = (trait(n) for n in ("intake", "wip", "human-review", "complete"))
CAPACITY = trait("hold", release="capacity")
QUEUE = [INTAKE, CAPACITY]
WAIVE_ALL = RuleSpec("all", auto_merge=True)


def wip(limit):
    return trait("wip", limit=limit)


def hold(release, **config):
    return trait("hold", release=release, **config)


def make_spec(key, steps=(), **columns):
    """Each keyword is a column, with its traits. A step is a StepSpec or a column's key."""
    return WorkflowSpec(
        key,
        key.capitalize(),
        tuple(ColumnSpec(k, k, t if isinstance(t, list) else [t]) for k, t in columns.items()),
        tuple(StepSpec(s, s, f"Do {s}.") if isinstance(s, str) else s for s in steps),
    )


def make_workflow(key, steps=(), **columns):
    return save_workflow(make_spec(key, steps, **columns), actor="test")


def save_workflow(spec, *, actor="test", **options):
    return commit(SaveWorkflow(spec, **options), actor=actor)[0].workflow


def delete_workflows(workflows, *, actor="test", successor=None):
    return commit(DeleteWorkflows(workflows, successor), actor=actor)


def import_workflow(filename, data, *, actor="test", **options):
    return commit(read_import(filename, data, **options), actor=actor)[0].workflow


def make_project(key="shop", workflow=None, **config):
    if workflow:
        config["default_workflow"] = workflow
    commit(Configure(key, config, create=True), actor="test")
    return Project.objects.select_related("config").get(key=key)


def configure(project, *, actor="test", column_limits=(), prompts=(), **values):
    """The overrides are by the id of a column or step."""
    for kind, model, given in ((LIMITS, Column, column_limits), (PROMPTS, Step, prompts)):
        for part in model.objects.filter(pk__in=given):
            values[OverrideKey(kind, part.workflow.key, part.key)] = given[part.pk]
    return only(commit(Configure(project.key, values), actor=actor))


def save_rules(project, rules, *, actor="test"):
    return only(commit(SetRules(project and project.key, rules), actor=actor))


def stored_rules(project):
    return read_rules(project and project.key, SelectionCache().workflows())


def select(project, keys, workflow, *, actor="test", **options):
    return only(commit(Switch({project: keys}, workflow, **options), actor=actor))


def undo(*changes, actor="test"):
    return commit(inverse(*changes), actor=actor)


def only(changes):
    return changes[0] if changes else None


def add(project, *keys, **fields):
    """Add tasks as an import would, so that a named column may be filled past its limit."""
    edits = [TaskEdit(key=key, **{"title": f"Task {key}"} | fields) for key in keys]
    save_tasks(project, edits, actor="test", recording=True, access=SITE)
    return project.tasks.get(key=keys[0])


def edit(project, key, **fields):
    save_tasks(project, [TaskEdit(key=key, **fields)], actor="test", create=False, access=SITE)


def seeing(project, *groups):
    """An approver who has looked at every task as it is now."""
    return Approver(groups, versions=dict(project.tasks.values_list("key", "version")))


def approve(project, *keys, actor="lead", groups=()):
    return flags.approve(project, keys, actor=actor, approver=seeing(project, *groups))


def keys(count, prefix="T"):
    return [f"{prefix}{n}" for n in range(count)]


def tick(project, later=0):
    """Tick, `later` seconds from now, and return the moves as (task, column, why)."""
    report = run_tick(project.pk, now=timezone.now() + timedelta(seconds=later))
    return [(move.task.key, move.target.key, move.why) for move in report.moves]


def columns(project):
    return dict(project.tasks.values_list("key", "column__key"))


def describe(project, key):
    return Explanation(project.pk, SITE).describe([project.tasks.get(key=key)])[0]


def waiting(project, key):
    return {wait["reason"]: wait["on"] for wait in describe(project, key)["waiting"]}


def drain():
    """Run the jobs that are due, as a cluster would, and return their names."""
    ran = []
    while job := OrmQ.objects.filter(lock__lte=timezone.now()).order_by("lock", "id").first():
        name = job.task["func"].rpartition(".")[2]
        job.delete()
        getattr(jobs, name)(*job.task["args"])
        ran.append(name)
    return ran


def on_own_connection(job, *args):
    """For a job in another thread."""
    try:
        return job(*args)
    finally:
        connection.close()


def sql(statement, *params):
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
