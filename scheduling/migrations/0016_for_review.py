from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0015_plain_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="branch",
            name="file_counts",
            field=models.JSONField(
                db_default=[],
                default=list,
                help_text="Each a path, added, removed, and shown in the diff.",
            ),
        ),
        migrations.AddField(
            model_name="branch",
            name="ignored_files",
            field=models.JSONField(
                db_default=[],
                default=list,
                help_text="Those that the work made, but no commit has.",
            ),
        ),
        migrations.AddField(
            model_name="branch",
            name="last_check",
            field=models.JSONField(
                blank=True, help_text="Its commit, and if it passed.", null=True
            ),
        ),
        migrations.AddField(
            model_name="branch",
            name="permission_denials",
            field=models.JSONField(
                db_default=[], default=list, help_text="What the agent's own tool refused to do."
            ),
        ),
    ]
