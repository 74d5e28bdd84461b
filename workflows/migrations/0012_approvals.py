import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0011_origins"),
    ]

    operations = [
        migrations.AddField(
            model_name="rule",
            name="approval",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="rule",
            name="except_files",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="rule",
            name="needs",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="rule",
            name="not_labels",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="rule",
            name="only_files",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="task",
            name="approval_asked",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="A tick made it await approval, because it owes one.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="approved",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="Its latest approval stands.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="changed_files",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="The paths that git reported, one per line. None is a glob.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="merge_left",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="Of its column's steps, only the merge is still to do.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="owed_review",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="The workflow whose review an agent's report would have shed.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="required",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="The requirements that apply, as the rules last gave them.",
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="steps_done",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="The keys of the steps that its present work has been through.",
            ),
        ),
        migrations.AlterField(
            model_name="rule",
            name="workflow",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="rules",
                to="workflows.workflow",
            ),
        ),
    ]
