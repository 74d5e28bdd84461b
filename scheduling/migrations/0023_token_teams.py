from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0022_drop_branch_merged")]

    operations = [
        migrations.AddField(
            model_name="token",
            name="teams",
            field=models.ManyToManyField(
                editable=False,
                help_text="It serves these teams' projects, whichever they are, and lists none.",
                related_name="agent_tokens",
                to="auth.group",
            ),
        )
    ]
