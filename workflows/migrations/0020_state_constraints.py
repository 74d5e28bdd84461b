from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0019_mend_states"),
    ]

    operations = [
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("approval_asked", False),
                    models.Q(("approved", False), ("awaiting_approval", True)),
                    _connector="OR",
                ),
                name="task_asked_awaits_approval",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("planning", False), ("cleared", False), _connector="OR"),
                name="task_planning_not_cleared",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(("finished", False), ("once_finished", True), _connector="OR"),
                name="task_finish_remembered",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("deferred_no_agent", False), ("environment_error", False), _connector="OR"
                ),
                name="task_delay_has_one_cause",
            ),
        ),
    ]
