from typing import Any

from django.db import migrations, models

RENAMED = {"pulse": "schedulerstate", "hearing": "serverheartbeat"}


def rename_stored_values(apps: Any, schema_editor: Any) -> None:
    """Django renames a model's content type, but not its permissions."""
    states = apps.get_model("scheduling", "SchedulerState").objects
    states.filter(queue_tail="astray").update(queue_tail="rehoming")
    ours = apps.get_model("auth", "Permission").objects.filter(content_type__app_label="scheduling")
    for old, new in RENAMED.items():
        for verb in ("add", "change", "delete", "view"):
            ours.filter(codename=f"{verb}_{old}").update(
                codename=f"{verb}_{new}", name=f"Can {verb} {new}"
            )


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0014_read_scope"),
        ("auth", "0012_alter_user_first_name_max_length"),
    ]
    # The earlier migrations of this app read tasks by their fields' old names.
    run_before = [("workflows", "0018_plain_names")]

    operations = [
        migrations.RenameModel("Pulse", "SchedulerState"),
        migrations.RenameField("schedulerstate", "backlog", "queue_tail"),
        migrations.AlterField(
            "schedulerstate",
            "project",
            models.OneToOneField(
                "workflows.project", models.SET_NULL, null=True, related_name="scheduler_state"
            ),
        ),
        migrations.RemoveConstraint("hearing", "one_hearing_row"),
        migrations.RenameModel("Hearing", "ServerHeartbeat"),
        migrations.AddConstraint(
            "serverheartbeat",
            models.CheckConstraint(condition=models.Q(id=1), name="one_server_heartbeat_row"),
        ),
        migrations.RunPython(rename_stored_values, migrations.RunPython.noop),
    ]
