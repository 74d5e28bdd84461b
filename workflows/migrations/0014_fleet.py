from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0013_spend"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="task",
            name="task_to_plan",
        ),
        migrations.AddField(
            model_name="projectconfig",
            name="max_in_review",
            field=models.PositiveIntegerField(
                blank=True, help_text="No new task starts while this many are in review.", null=True
            ),
        ),
        migrations.AddField(
            model_name="projectconfig",
            name="urgent_slots",
            field=models.PositiveIntegerField(
                db_default=0,
                default=0,
                help_text="Further slots, which only urgent tasks may take.",
            ),
        ),
        migrations.AddField(
            model_name="step",
            name="needs",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="One per line."
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="claim_needs",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="What its next claim needs, to find it by. See `planner/routing.py`.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="needs",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="One per line."
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="put_off",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="No recent agent could take it, so it was kept from a slot.",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("shelved", False), ("started", True)),
                fields=["project"],
                name="task_under_way",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("put_off", True)), fields=["project"], name="task_put_off"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(fields=["project", "claim_needs", "column"], name="task_by_needs"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("planning", True)),
                fields=["project", "claim_needs", "priority", "created_at", "id"],
                name="task_to_plan",
            ),
        ),
    ]
