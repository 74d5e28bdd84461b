import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from scheduling.models.token import Token
from workflows.models import Project, Task


class Lease(models.Model):
    """An agent's hold on a task, to do the steps of the column that the task stands in."""

    class Outcome(models.TextChoices):
        LIVE = "live"
        FINISHED = "finished"
        FAILED = "failed"
        SENT_BACK = "sent-back"
        EXPIRED = "expired"
        REVOKED = "revoked"  # the task was paused, moved or deleted, or the token lost the project

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    # The lease outlives its task, so that its agent hears that it is lost.
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="leases")
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="leases")
    seconds = models.PositiveIntegerField()
    expires_at = models.DateTimeField()
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.LIVE)
    claimed_at = models.DateTimeField(null=True, blank=True)
    follows = models.UUIDField(null=True, blank=True, help_text="The lease whose finish took it.")
    steps = models.JSONField(null=True, blank=True, help_text="The keys of those handed out.")
    offer = models.TextField(blank=True, default="", db_default="", help_text="What its agent has.")
    log = models.TextField(blank=True, default="", db_default="", help_text="Its output's end.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["task"], condition=Q(outcome="live"), name="one_live_lease_per_task"
            )
        ]

    def __str__(self) -> str:
        return f"{self.outcome} lease {self.pk}"

    @property
    def running(self) -> bool:
        return self.outcome == self.Outcome.LIVE

    @classmethod
    def held(cls) -> models.QuerySet["Lease"]:
        """Those live and within their time. One that has run out stays live until a tick."""
        return cls.objects.filter(outcome=cls.Outcome.LIVE, expires_at__gt=timezone.now())


class ServerHeartbeat(models.Model):
    """The one row that tells when the server was last known to be up."""

    at = models.DateTimeField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_server_heartbeat_row")]

    def __str__(self) -> str:
        return f"Up at {self.at}"
