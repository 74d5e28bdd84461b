from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0010_spend"),
    ]

    operations = [
        migrations.AddField(
            model_name="lease",
            name="offer",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="What its agent has."
            ),
        ),
        migrations.AddField(
            model_name="pulse",
            name="drained_for",
            field=models.TextField(
                db_default="",
                default="",
                help_text="While it is drained: a digest of each such claim.",
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="offers",
            field=models.JSONField(
                editable=False, help_text="When each kind of agent last claimed with it.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="pulse",
            name="drained",
            field=models.BooleanField(default=False, help_text="A claim has found nothing to do."),
        ),
    ]
