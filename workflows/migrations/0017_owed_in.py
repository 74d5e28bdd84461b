from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0016_teams"),
    ]

    operations = [
        migrations.AddField(
            model_name="task",
            name="owed_in",
            field=models.BigIntegerField(
                editable=False, help_text="The id of the workflow that it followed then.", null=True
            ),
        ),
    ]
