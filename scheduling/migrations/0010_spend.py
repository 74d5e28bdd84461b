from collections import defaultdict
from typing import Any

from django.db import migrations, models
from django.db.models import OuterRef, Subquery, Sum
from django.db.models.functions import TruncDate


def count_the_history(apps: Any, schema_editor: Any) -> None:
    events = apps.get_model("scheduling", "Event").objects.filter(cost__gt=0, cost__lte=10**12)
    events = events.order_by()
    its_sum = events.filter(task=OuterRef("pk")).values("task").annotate(sum=Sum("cost"))
    tasks = apps.get_model("workflows", "Task").objects.filter(pk__in=events.values("task"))
    tasks.update(cost=Subquery(its_sum.values("sum")))

    spend, monthly = (apps.get_model("scheduling", name) for name in ("Spend", "MonthlySpend"))
    rows = []
    sums: dict[tuple[Any, str], float] = defaultdict(float)
    reports = events.values_list("task__project__key", TruncDate("at"), "actor", "workflow", "cost")
    for key, day, agent, workflow, cost in reports:
        rows.append(spend(project=key, day=day, agent=agent, workflow=workflow, cost=cost))
        sums[day.replace(day=1), key] += cost
    spend.objects.bulk_create(rows, batch_size=1_000)
    monthly.objects.bulk_create(
        monthly(month=month, project=key, spent=spent) for (month, key), spent in sums.items()
    )


class Migration(migrations.Migration):
    dependencies = [
        ("scheduling", "0009_trials"),
        ("workflows", "0013_spend"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notice",
            name="kind",
            field=models.CharField(
                choices=[
                    ("approval", "Needs approval"),
                    ("question", "An agent asks"),
                    ("paused", "Paused"),
                    ("stalled", "Stalled"),
                    ("no-agent", "No agent"),
                    ("verdict", "A trial has a verdict"),
                    ("budget", "Budget"),
                    ("test", "Test"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="BudgetAlert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("month", models.DateField()),
                (
                    "project",
                    models.CharField(blank=True, help_text="Blank: the site.", max_length=100),
                ),
                ("budget", models.FloatField()),
                ("percent", models.PositiveSmallIntegerField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("month", "project", "budget", "percent"), name="budget_alert_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="MonthlySpend",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("month", models.DateField(help_text="Its first day.")),
                ("project", models.CharField(max_length=100)),
                ("spent", models.FloatField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("month", "project"), name="one_sum_a_month")
                ],
            },
        ),
        migrations.CreateModel(
            name="Spend",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "lease",
                    models.UUIDField(
                        help_text="Null: from before the upgrade.", null=True, unique=True
                    ),
                ),
                ("project", models.CharField(max_length=100)),
                ("day", models.DateField(help_text="In the site's zone.")),
                ("agent", models.CharField(max_length=200)),
                (
                    "workflow",
                    models.CharField(blank=True, help_text="Blank: not known.", max_length=100),
                ),
                ("cost", models.FloatField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["day", "project"], name="spend_by_day")],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("cost__gt", 0), ("cost__lte", 1000000000000)),
                        name="spend_is_no_refund",
                    )
                ],
            },
        ),
        migrations.RunPython(count_the_history, migrations.RunPython.noop),
    ]
