from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from workflows.columns import ColumnSpec
from workflows.definition import WorkflowSpec


def note_tips(apps: Any, schema_editor: Any) -> None:
    branches = apps.get_model("scheduling", "Branch").objects
    for task_id, commits in list(branches.values_list("task", "commits")):
        if commits:
            branches.filter(task=task_id).update(commit=commits[0]["sha"][:100])
    merging = apps.get_model("workflows", "Step").objects.filter(action="merge").values("workflow")
    branches.filter(task__shelved=True, task__column__workflow__in=merging).update(merged=True)
    branches.filter(task__pr_state="merged").update(merged=True)


def note_approvals(apps: Any, schema_editor: Any) -> None:
    """Until now, where an open task stood was all that said that it had been approved."""
    tasks = apps.get_model("workflows", "Task").objects
    for row in apps.get_model("workflows", "Workflow").objects.all():
        rows = row.columns.order_by("position", "id")
        columns = tuple(ColumnSpec(c.key, c.name, c.traits, c.id) for c in rows)
        workflow = WorkflowSpec(row.key, row.name, columns)
        if review := workflow.final_review:
            beyond = [column.id for column in workflow.after(review)]
            here = models.Q(column=review.id, cleared=True, awaiting_approval=False)
            tasks.filter(here | models.Q(column__in=beyond), shelved=False).update(approved=True)
    tasks.filter(pr_state="merged", shelved=False).update(approved=True)
    branches = apps.get_model("scheduling", "Branch").objects.filter(task__approved=True)
    tips = dict(branches.values_list("task", "commit"))
    approval = apps.get_model("scheduling", "Approval")
    approval.objects.bulk_create(
        approval(task_id=task_id, actor="the upgrade", commit=tips.get(task_id, ""))
        for task_id in tasks.filter(approved=True).values_list("id", flat=True)
    )


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0007_notifications"),
        ("workflows", "0012_approvals"),
    ]

    operations = [
        migrations.AddField(
            model_name="branch",
            name="base",
            field=models.CharField(blank=True, db_default="", default="", max_length=500),
        ),
        migrations.AddField(
            model_name="branch",
            name="commit",
            field=models.CharField(
                blank=True, db_default="", default="", help_text="Its tip.", max_length=100
            ),
        ),
        migrations.AddField(
            model_name="branch",
            name="merged",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="lease",
            name="steps",
            field=models.JSONField(
                blank=True, help_text="The keys of those handed out.", null=True
            ),
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor", models.CharField(max_length=200)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "commit",
                    models.CharField(
                        blank=True, help_text="The tip that the task's page showed.", max_length=100
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approvals",
                        to="workflows.task",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.RunPython(note_tips, migrations.RunPython.noop),
        migrations.RunPython(note_approvals, migrations.RunPython.noop),
    ]
