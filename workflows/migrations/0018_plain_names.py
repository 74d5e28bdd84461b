from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workflows", "0017_owed_in")]

    operations = [
        migrations.RemoveIndex("task", "task_under_way"),
        migrations.RemoveIndex("task", "task_put_off"),
        migrations.RemoveIndex("taskworkflowselection", "selection_open"),
        migrations.RenameField("task", "shelved", "finished"),
        migrations.RenameField("task", "dropped", "needs_rollback"),
        migrations.RenameField("task", "put_off", "deferred_no_agent"),
        migrations.RenameField("task", "needs_mending", "environment_error"),
        migrations.RenameField("task", "facts_seen", "rule_inputs_hash"),
        migrations.RenameField("taskworkflowselection", "shelved", "finished"),
        migrations.RenameField("submission", "mark", "state_token"),
        migrations.AddIndex(
            "task",
            models.Index(
                fields=["project"],
                condition=models.Q(finished=False, started=True),
                name="task_under_way",
            ),
        ),
        migrations.AddIndex(
            "task",
            models.Index(
                fields=["project"], condition=models.Q(deferred_no_agent=True), name="task_deferred"
            ),
        ),
        migrations.AddIndex(
            "taskworkflowselection",
            models.Index(
                fields=["project"], condition=models.Q(finished=False), name="selection_open"
            ),
        ),
    ]
