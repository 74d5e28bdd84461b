from datetime import timedelta

from django.db import models
from django.utils import timezone


class Sweep(models.Model):
    """The one row that tells how the periodic sweep is doing."""

    OVERDUE_AFTER = timedelta(seconds=150)

    advanced_at = models.DateTimeField(null=True, help_text="Set while a sweep is under way.")
    finished_at = models.DateTimeField(null=True)
    github_resume_at = models.DateTimeField(null=True, help_text="GitHub is not asked before this.")
    github_strikes = models.PositiveIntegerField(default=0, help_text="Rate limits in a row.")
    forecasting_since = models.DateTimeField(null=True, help_text="Set while a worker is at one.")

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_sweep_row")]

    def __str__(self) -> str:
        return "The sweep"

    @classmethod
    def get(cls) -> "Sweep":
        return cls.objects.filter(pk=1).first() or cls(pk=1)

    @property
    def age(self) -> float | None:
        """Seconds since a sweep last finished, or None if none has."""
        return (timezone.now() - self.finished_at).total_seconds() if self.finished_at else None

    @property
    def overdue(self) -> bool:
        return self.age is None or self.age > self.OVERDUE_AFTER.total_seconds()
