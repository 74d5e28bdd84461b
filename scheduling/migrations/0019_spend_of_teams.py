from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery


def give_to_teams(apps: Any, schema_editor: Any) -> None:
    configs = apps.get_model("workflows.ProjectConfig").objects
    team = configs.filter(project__key=OuterRef("project")).values("team")
    apps.get_model("scheduling.MonthlySpend").objects.update(team=Subquery(team))


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0018_team_budgets"), ("workflows", "0016_teams")]

    operations = [migrations.RunPython(give_to_teams, migrations.RunPython.noop, elidable=True)]
