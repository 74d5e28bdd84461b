from typing import Any

import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.db import migrations, models


def restart_running_trials(apps: Any, schema_editor: Any) -> None:
    """Their earlier tasks' arms were never recorded."""
    for rule in apps.get_model("workflows.Rule").objects.filter(share__range=(1, 99)):
        apps.get_model("scheduling.Trial").objects.create(
            project_id=rule.project_id,
            rule=rule.name,
            workflow_id=rule.workflow_id,
            step_ids=rule.step_ids,
            share=rule.share,
            lowest_share=rule.share,
            highest_share=rule.share,
            restarted=True,
        )


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0008_approvals"),
        ("workflows", "0012_approvals"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notice",
            name="kind",
            field=models.CharField(
                choices=[
                    ("approval", "Needs approval"),
                    ("question", "An agent asks"),
                    ("paused", "Paused"),
                    ("stalled", "Stalled"),
                    ("no-agent", "No agent"),
                    ("verdict", "A trial has a verdict"),
                    ("test", "Test"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rule", models.CharField(max_length=100)),
                ("workflow_id", models.BigIntegerField()),
                ("step_ids", models.JSONField(null=True)),
                ("share", models.PositiveSmallIntegerField()),
                ("lowest_share", models.PositiveSmallIntegerField()),
                ("highest_share", models.PositiveSmallIntegerField()),
                ("began_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "restarted",
                    models.BooleanField(
                        default=False, help_text="It ran before arms were recorded."
                    ),
                ),
                (
                    "announced",
                    models.BooleanField(default=False, help_text="It has had a verdict."),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workflows.project",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Enrolment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("draw", models.PositiveSmallIntegerField(help_text="From 0 to 99.")),
                (
                    "inside",
                    models.BooleanField(help_text="The draw was under the share of the time."),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("finished", "Finished"),
                            ("unfinished", "Unfinished"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("own_seconds", models.FloatField(null=True)),
                ("work_seconds", models.FloatField(null=True)),
                (
                    "trouble",
                    models.BooleanField(help_text="It was sent back, or failed.", null=True),
                ),
                ("cost", models.FloatField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="workflows.project",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="workflows.task",
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="enrolments",
                        to="scheduling.trial",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                models.F("rule"),
                django.db.models.functions.comparison.Coalesce("project", 0),
                condition=models.Q(("ended_at", None)),
                name="trial_runs_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="enrolment",
            constraint=models.UniqueConstraint(fields=("trial", "task"), name="enrolled_once"),
        ),
        migrations.RunPython(restart_running_trials, migrations.RunPython.noop),
    ]
