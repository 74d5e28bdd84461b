from django.db import models
from django.db.models import Q
from django.utils import timezone

from workflows.models import Project


class StoredForecast(models.Model):
    """The latest answer to one question, and the work on the next. Losing a row loses nothing."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=32, help_text="A digest of the question.")
    question = models.TextField(help_text="Pickled and signed, as a job is.")
    asked_at = models.DateTimeField(default=timezone.now)
    last_event = models.CharField(max_length=50, help_text="The latest event and change by then.")
    pending = models.BooleanField(default=True)
    advanced_at = models.DateTimeField(null=True)
    state = models.TextField(blank=True, help_text="The futures so far, likewise.")
    progress = models.FloatField(default=0)
    answer = models.JSONField(null=True)
    details = models.JSONField(default=dict)
    refusal = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["id"], condition=Q(pending=True), name="forecast_pending")]
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="forecast_once")]

    def __str__(self) -> str:
        return f"Forecast of {self.project}"
