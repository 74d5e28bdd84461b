from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0013_teams"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="can_read",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Read, and no more."
            ),
        ),
    ]
