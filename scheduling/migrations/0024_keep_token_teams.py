from typing import Any

from django.db import migrations


def keep_teams(apps: Any, schema_editor: Any) -> None:
    for token in apps.get_model("scheduling.Token").objects.exclude(team=None):
        token.teams.add(token.team_id)


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0023_token_teams")]

    operations = [migrations.RunPython(keep_teams, migrations.RunPython.noop)]
