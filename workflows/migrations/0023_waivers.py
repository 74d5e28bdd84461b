from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0022_team_budgets"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="task",
            name="task_asked_awaits_approval",
        ),
        migrations.AddField(
            model_name="rule",
            name="approvers",
            field=models.CharField(
                blank=True, db_default="", default="", help_text="A group's name.", max_length=200
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="auto_merge",
            field=models.BooleanField(db_default=False, default=False, help_text="It is a waiver."),
        ),
        migrations.AddField(
            model_name="task",
            name="approved_for",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="The groups of approvers whose approval stands, one per line.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="cancel_note",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="Why it was cancelled.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="cancelled_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="task",
            name="cancelled_by",
            field=models.TextField(
                blank=True, db_default="", default="", editable=False, help_text="Who cancelled it."
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="code_state",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="What has become of its reported commit: a `CodeState`.",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("code_state__in", ["", "empty", "built", "unmerged", "checked", "merged"])
                ),
                name="task_code_state_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("approval_asked", False), ("awaiting_approval", True), _connector="OR"
                ),
                name="task_asked_awaits_approval",
            ),
        ),
    ]
