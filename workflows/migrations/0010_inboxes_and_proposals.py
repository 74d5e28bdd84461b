from typing import Any

from django.db import migrations, models

_PROPOSED = "proposed by the agent that worked on "


def note_proposals(apps: Any, schema_editor: Any) -> None:
    """Until now only the words of an event said that an agent had proposed a task."""
    events = apps.get_model("scheduling", "Event").objects
    proposals = events.filter(kind="edited", text__startswith=_PROPOSED)
    tasks = apps.get_model("workflows", "Task").objects
    for task_id, text in list(proposals.values_list("task", "text")):
        tasks.filter(pk=task_id).update(proposed_by=text.removeprefix(_PROPOSED))


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0009_tracker_lists"),
        ("scheduling", "0007_notifications"),
    ]

    operations = [
        migrations.AddField(
            model_name="task",
            name="left_inbox",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="The key of the inbox that a change of workflow took it from, uncleared.",
                max_length=100,
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="proposed_by",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="The key of the task whose agent proposed it.",
                max_length=100,
            ),
        ),
        migrations.RunPython(note_proposals, migrations.RunPython.noop),
    ]
