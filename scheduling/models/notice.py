from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from workflows import limits
from workflows.models import Project


class Target(models.Model):
    """Somewhere that notices are sent to. Its URL is a secret: nothing shows or logs it."""

    url = models.CharField("URL", max_length=2_000)
    service = models.CharField(max_length=limits.NAME, editable=False)
    name = models.CharField(
        max_length=limits.NAME,
        blank=True,
        help_text="To tell it from others, as its URL is hidden.",
    )
    project = models.ForeignKey(
        Project,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Leave it empty to hear of every project.",
    )
    # Moved ahead by whoever is sending to it, so that no other cluster does.
    next_try_at = models.DateTimeField(default=timezone.now, editable=False)
    last_sent_at = models.DateTimeField(null=True, editable=False)
    failing_since = models.DateTimeField(null=True, editable=False)
    last_error = models.TextField(blank=True, editable=False)
    # The projects that it has been told have no agent, and that still have none.
    knows_unattended = models.ManyToManyField(Project, related_name="+", editable=False)

    class Meta:
        ordering = ["id"]
        verbose_name = "notification target"
        default_permissions = ()  # it is for superusers alone
        constraints = [models.UniqueConstraint("url", Coalesce("project", 0), name="target_once")]

    def __str__(self) -> str:
        return self.name or f"{self.service} #{self.pk}"


class Notice(models.Model):
    """Something that a target has yet to be told. The row goes once the target has taken it."""

    class Kind(models.TextChoices):
        APPROVAL = "approval", "Needs approval"
        QUESTION = "question", "An agent asks"
        PAUSED = "paused", "Paused"
        STALLED = "stalled", "Stalled"
        NO_AGENT = "no-agent", "No agent"
        VERDICT = "verdict", "A trial has a verdict"
        BUDGET = "budget", "Budget"
        TEST = "test", "Test"

    target = models.ForeignKey(Target, models.CASCADE, related_name="notices")
    kind = models.CharField(max_length=10, choices=Kind)
    subject = models.TextField(help_text="The task or project, as it was then called.")
    detail = models.TextField(blank=True)
    about_id = models.BigIntegerField(null=True, help_text="Of that task or project.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.kind}: {self.subject}"
