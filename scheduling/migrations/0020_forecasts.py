import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0019_spend_of_teams"),
        ("workflows", "0022_team_budgets"),
    ]

    operations = [
        migrations.AddField(
            model_name="sweep",
            name="forecasting_since",
            field=models.DateTimeField(help_text="Set while a worker is at one.", null=True),
        ),
        migrations.CreateModel(
            name="StoredForecast",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(help_text="A digest of the question.", max_length=32)),
                ("question", models.TextField(help_text="Pickled and signed, as a job is.")),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "last_event",
                    models.CharField(
                        help_text="The latest event and change by then.", max_length=50
                    ),
                ),
                ("pending", models.BooleanField(default=True)),
                ("advanced_at", models.DateTimeField(null=True)),
                ("state", models.TextField(blank=True, help_text="The futures so far, likewise.")),
                ("progress", models.FloatField(default=0)),
                ("answer", models.JSONField(null=True)),
                ("details", models.JSONField(default=dict)),
                ("refusal", models.TextField(blank=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workflows.project",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("pending", True)),
                        fields=["id"],
                        name="forecast_pending",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("project", "key"), name="forecast_once")
                ],
            },
        ),
    ]
