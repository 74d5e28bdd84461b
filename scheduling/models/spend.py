"""These name a project by its key, so that deleting it refunds nothing."""

from django.db import models
from django.db.models import Q

from workflows import limits


class Spend(models.Model):
    """The cost in one report."""

    lease = models.UUIDField(null=True, unique=True, help_text="Null: from before the upgrade.")
    project = models.CharField(max_length=limits.KEY)
    day = models.DateField(help_text="In the site's zone.")
    agent = models.CharField(max_length=limits.NAME)
    workflow = models.CharField(max_length=limits.KEY, blank=True, help_text="Blank: not known.")
    cost = models.FloatField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["day", "project"], name="spend_by_day")]
        constraints = [
            models.CheckConstraint(
                condition=Q(cost__gt=0, cost__lte=limits.COST), name="spend_is_no_refund"
            )
        ]

    def __str__(self) -> str:
        return f"{self.cost} in {self.project} on {self.day}"


class MonthlySpend(models.Model):
    """Their sum, for claims to read. The site has no row, which all projects would have to lock."""

    month = models.DateField(help_text="Its first day.")
    project = models.CharField(max_length=limits.KEY)
    team = models.ForeignKey(
        "auth.Group",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The last that the project had in that month.",
    )
    spent = models.FloatField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["month", "project"], name="one_sum_a_month")]

    def __str__(self) -> str:
        return f"{self.spent} in {self.project} in {self.month:%Y-%m}"


class BudgetAlert(models.Model):
    """That a notice has been given. Another month, or another budget, gets its own."""

    month = models.DateField()
    project = models.CharField(
        max_length=limits.NAME, blank=True, help_text="Blank: the site. @NAME: a team."
    )
    budget = models.FloatField()
    percent = models.PositiveSmallIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["month", "project", "budget", "percent"], name="budget_alert_once"
            )
        ]

    def __str__(self) -> str:
        return f"{self.percent}% of {self.budget} in {self.project or 'the site'}"
