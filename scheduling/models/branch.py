from django.db import models
from django.utils import timezone

from workflows import limits
from workflows.models import Task
from workflows.records import HAS_CODE


class Branch(models.Model):
    """A task's code, as an agent last reported it."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="+")
    name = models.CharField(max_length=limits.PATH, blank=True)
    base = models.CharField(max_length=limits.PATH, blank=True, default="", db_default="")
    commit = models.CharField(
        max_length=limits.KEY, blank=True, default="", db_default="", help_text="Its tip."
    )
    commits = models.JSONField(default=list, help_text="Newest first, each a sha and a subject.")
    files = models.JSONField(default=list, help_text="The paths that differ from the base.")
    history_files = models.JSONField(
        null=True, blank=True, help_text="Those only its commits have."
    )
    diff = models.TextField(blank=True)
    file_counts = models.JSONField(
        default=list, db_default=[], help_text="Each a path, added, removed, and shown in the diff."
    )
    last_check = models.JSONField(null=True, blank=True, help_text="Its commit, and if it passed.")
    ignored_files = models.JSONField(
        default=list, db_default=[], help_text="Those that the work made, but no commit has."
    )
    permission_denials = models.JSONField(
        default=list, db_default=[], help_text="What the agent's own tool refused to do."
    )
    looks = models.JSONField(
        default=dict,
        db_default={},
        help_text="By username, the digest of each file's patch when that reviewer last decided.",
    )
    github_reviews = models.JSONField(
        default=list, db_default=[], help_text="The ids of those that have sent the task back."
    )
    reported_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "branches"

    def __str__(self) -> str:
        return self.name

    @classmethod
    def unmerged(cls) -> models.QuerySet["Branch"]:
        """Those of finished tasks whose commits no merge step or pull request was seen to merge."""
        return cls.objects.filter(task__finished=True, task__code_state__in=HAS_CODE)
