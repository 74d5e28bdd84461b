from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0012_approvals"),
    ]

    operations = [
        migrations.AddField(
            model_name="projectconfig",
            name="budget",
            field=models.FloatField(
                blank=True, help_text="A month, in the agents' unit.", null=True
            ),
        ),
        migrations.AddField(
            model_name="projectconfig",
            name="max_task_cost",
            field=models.FloatField(blank=True, help_text="Past it, a task is paused.", null=True),
        ),
        migrations.AddField(
            model_name="task",
            name="cost",
            field=models.FloatField(db_default=0, default=0, editable=False, help_text="So far."),
        ),
        migrations.AddField(
            model_name="task",
            name="paused_at_cost",
            field=models.FloatField(
                db_default=0, default=0, editable=False, help_text="When its cost last paused it."
            ),
        ),
        migrations.AlterField(
            model_name="change",
            name="subject",
            field=models.CharField(
                choices=[
                    ("workflow", "Workflow"),
                    ("selection", "Selection"),
                    ("config", "Config"),
                    ("rules", "Rules"),
                    ("budget", "Budget"),
                    ("token", "Token"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="SiteConfig",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "budget",
                    models.FloatField(
                        blank=True, help_text="A month, in the agents' unit.", null=True
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("id", 1)), name="one_site_config_row"
                    )
                ],
            },
        ),
    ]
