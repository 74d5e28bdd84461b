from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0020_state_constraints"),
    ]

    operations = [
        migrations.AddField(
            model_name="projectconfig",
            name="unknown_costs",
            field=models.PositiveSmallIntegerField(
                db_default=0,
                default=0,
                editable=False,
                help_text="Attempts in a row with no known cost.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="cost_unknown",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="An attempt's cost is missing.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="tracker_url",
            field=models.CharField(
                blank=True, db_default="", default="", editable=False, max_length=500
            ),
        ),
    ]
