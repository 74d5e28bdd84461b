from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from workflows import limits
from workflows.models import Project


class Scope(models.TextChoices):
    READ = "read"  # which `work` includes
    WORK = "work"
    WRITE = "write"
    APPROVE = "approve"

    @property
    def field(self) -> str:
        return f"can_{self.value}"


class Token(models.Model):
    """An agent's key to the API. Only a digest of the secret is stored."""

    name = models.CharField(max_length=limits.KEY)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    projects = models.ManyToManyField(Project, related_name="tokens")
    teams = models.ManyToManyField(
        "auth.Group",
        editable=False,
        related_name="agent_tokens",
        help_text="It serves these teams' projects, whichever they are, and lists none.",
    )
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        editable=False,
        related_name="+",
        help_text="The member of a team who made it. It never reaches further than they do.",
    )
    can_read = models.BooleanField(default=False, db_default=False, help_text="Read, and no more.")
    can_work = models.BooleanField(
        default=True, db_default=True, help_text="Read, claim and report. An agent needs only this."
    )
    can_write = models.BooleanField(
        default=True, db_default=True, help_text="Edit tasks and selections, and send events."
    )
    can_approve = models.BooleanField(
        default=True, db_default=True, help_text="Approve, clear, move, send back and answer."
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    last_seen_at = models.DateTimeField("last seen", null=True, blank=True, editable=False)
    offers = models.JSONField(
        null=True, editable=False, help_text="When each kind of agent last claimed with it."
    )
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)

    secret: str  # never stored: only the request that makes the token knows it

    class Meta:
        ordering = ["name", "id"]
        verbose_name = "agent token"

    def __str__(self) -> str:
        return self.name

    @classmethod
    def lists_or_has_team(cls, pk: Any) -> models.Q:
        """For projects: those that the token names, itself or by their team."""
        listed = cls.projects.through.objects.filter(token=pk).values("project")
        of_teams = cls.teams.through.objects.filter(token=pk).values("group__team_of")
        return models.Q(pk__in=listed) | models.Q(pk__in=of_teams)

    def reached(self) -> models.QuerySet[Project]:
        """The projects that it serves now."""
        projects = Project.objects.filter(self.lists_or_has_team(self.pk))
        if self.owner is None:
            return projects
        if not (self.owner.is_active and self.owner.is_staff):
            return projects.none()
        return projects.filter(config__team__in=self.owner.groups.all())

    @property
    def scopes(self) -> list[Scope]:
        scopes = [scope for scope in Scope if getattr(self, scope.field)]
        if self.can_read and self.can_work:
            scopes.remove(Scope.READ)
        return scopes
