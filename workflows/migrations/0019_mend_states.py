from typing import Any

from django.db import migrations


def mend(apps: Any, schema_editor: Any) -> None:
    """Give each row that the next migration would refuse the state that it was acted on as."""
    tasks = apps.get_model("workflows", "Task").objects
    tasks.filter(approval_asked=True, approved=True).update(awaiting_approval=False)
    tasks.filter(approval_asked=True, awaiting_approval=False).update(approval_asked=False)
    tasks.filter(planning=True, cleared=True).update(planning=False)
    tasks.filter(finished=True, once_finished=False).update(once_finished=True)
    tasks.filter(deferred_no_agent=True, environment_error=True).update(environment_error=False)


class Migration(migrations.Migration):
    """Apart from the constraints: PostgreSQL alters no table in the transaction that updated it."""

    dependencies = [("workflows", "0018_plain_names")]

    operations = [migrations.RunPython(mend, migrations.RunPython.noop)]
