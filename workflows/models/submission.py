from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that the admin is acting on or has acted on, kept so that a repeat does nothing."""

    digest = models.CharField(primary_key=True, max_length=64, help_text="Of who sent what.")
    at = models.DateTimeField(default=timezone.now, db_index=True)
    location = models.TextField(blank=True, help_text="Where it led. Empty until it is answered.")
    messages = models.JSONField(default=list, help_text="Each one's level and HTML.")
    state_token = models.TextField(
        blank=True, help_text="How the things that it acted on stood after it."
    )

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest
