from collections.abc import Mapping
from typing import Any

from django.db import models, transaction
from django.db.models import F, Q
from django.utils import timezone

from workflows import limits
from workflows.models.project import Project
from workflows.models.workflow import Column
from workflows.records import HAS_CODE, CodeState


class Priority(models.IntegerChoices):
    URGENT = 0, "urgent"
    HIGH = 1, "high"
    NORMAL = 2, "normal"
    LOW = 3, "low"


def _noted_text(meaning: str) -> "models.TextField[str, str]":
    """A fact that Tickboard records, and nobody edits."""
    return models.TextField(
        blank=True, default="", db_default="", editable=False, help_text=meaning
    )


def _noted_flag(meaning: str) -> "models.BooleanField[bool, bool]":
    return models.BooleanField(default=False, db_default=False, editable=False, help_text=meaning)


# What sets a task apart from one that simply waits its turn, or is being worked on.
FLAGGED = (
    Q(paused=True)
    | Q(planning=True)
    | Q(cleared=True)
    | Q(awaiting_approval=True)
    | Q(environment_error=True)
    | Q(epic=True)
    | Q(question__gt="")
    | Q(pr_url__gt="")
    | Q(code_state__gt="")
)


class TaskQuerySet(models.QuerySet["Task"]):
    def delete(self) -> tuple[int, dict[str, int]]:
        """The projects' locks come before the rows', as in every edit, or two could deadlock."""
        with transaction.atomic():
            Project.lock(set(self.order_by().values_list("project", flat=True)))
            return super().delete()


class Task(models.Model):
    RELEASE_ORDER = ("priority", "created_at", "id")
    # What a version stands for, besides the selection and the agents' reports.
    VERSIONED = frozenset(
        {"column", "paused", "planning", "awaiting_approval", "cleared", "question", "pr_url"}
        | {"title", "description"}
    )

    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks", db_index=False)
    key = models.CharField(max_length=limits.KEY)
    title = models.CharField(max_length=limits.TITLE)
    description = models.TextField(blank=True)
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.NORMAL)
    files = models.TextField(blank=True, help_text="Paths and globs, one per line.")
    labels = models.TextField(blank=True, default="", db_default="", help_text="One per line.")
    needs = models.TextField(blank=True, default="", db_default="", help_text="One per line.")
    created_at = models.DateTimeField(default=timezone.now)
    parent = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="children", db_index=False
    )
    epic = models.BooleanField(
        default=False, db_default=False, help_text="No agent takes it. It ends with its children."
    )
    # Rises when its text, its column, its flags, its selection or its agents' reports change.
    version = models.PositiveIntegerField(default=1, db_default=1, editable=False)
    last_request = models.CharField(
        max_length=64,
        blank=True,
        default="",
        db_default="",
        editable=False,
        help_text="A digest of the last API request that named a version, to know its repeat by.",
    )
    # The tracker that it was imported from, such as "github", and its id there.
    tracker = models.CharField(max_length=10, blank=True, default="", db_default="", editable=False)
    tracker_id = models.CharField(
        max_length=limits.KEY, blank=True, default="", db_default="", editable=False
    )
    tracker_uid = _noted_text("An id that the issue keeps when its tracker gives it another key.")
    tracker_url = models.CharField(
        max_length=limits.URL, blank=True, default="", db_default="", editable=False
    )
    tracker_state = models.CharField(
        max_length=10,
        blank=True,
        default="",
        db_default="",
        editable=False,
        help_text="What its tracker said at the last import. Only a change of that is acted on.",
    )
    tracker_lists = models.JSONField(
        null=True,
        blank=True,
        editable=False,
        help_text="The same, of its labels, files and dependencies.",
    )
    tracker_digests = models.JSONField(
        null=True, blank=True, editable=False, help_text="The same, of each other field."
    )

    # Issues that its tracker names and that are no task here, one per line.
    unplaced_links = _noted_text("The issues that it depends on.")
    absent_blockers = _noted_text("Those of `unplaced_links` that are open, and so hold it.")
    absent_children = _noted_text("Its open children.")

    column = models.ForeignKey(Column, models.PROTECT, related_name="tasks", db_index=False)
    entered_at = models.DateTimeField(default=timezone.now)
    paused = models.BooleanField(default=False)
    pause_cause = _noted_text("Why it is paused, if neither a person nor an agent did that.")
    planning = models.BooleanField(default=False)
    awaiting_approval = models.BooleanField(default=False)
    cleared = models.BooleanField(default=False, help_text="Ready to leave its column.")
    bound_for = models.ForeignKey(
        Column,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="After a send-back, the working column that it queues for.",
    )
    left_inbox = models.CharField(
        max_length=limits.KEY,
        blank=True,
        default="",
        db_default="",
        editable=False,
        help_text="The key of the inbox that a change of workflow took it from, uncleared.",
    )
    proposed_by = models.CharField(
        max_length=limits.KEY,
        blank=True,
        default="",
        db_default="",
        editable=False,
        help_text="The key of the task whose agent proposed it.",
    )
    started = models.BooleanField(
        default=False, db_default=False, help_text="It has been in a working or review column."
    )
    planned = models.BooleanField(
        default=False, db_default=False, help_text="It has been given a planning step."
    )
    question = models.TextField(
        blank=True, default="", db_default="", help_text="What an agent has asked."
    )
    send_backs = models.PositiveSmallIntegerField(
        default=0, db_default=0, help_text="By agents, since a person last acted."
    )
    # Once it has started: a digest of its labels, priority and files as the rules last saw them.
    rule_inputs_hash = models.CharField(
        max_length=16, blank=True, default="", db_default="", editable=False
    )
    changed_files = _noted_text("The paths that git reported, one per line. None is a glob.")
    required = _noted_text("The requirements that apply, as the rules last gave them.")
    steps_done = _noted_text("The keys of the steps that its present work has been through.")
    code_state = _noted_text("What has become of its reported commit: a `CodeState`.")
    approved = _noted_flag("Its latest approval stands.")
    approved_for = _noted_text("The groups of approvers whose approval stands, one per line.")
    approval_asked = _noted_flag("A tick made it await approval, because it owes one.")
    merge_left = _noted_flag("Of its column's steps, only the merge is still to do.")
    claim_needs = _noted_text("What its next claim needs, to find it by. See `planner/routing.py`.")
    deferred_no_agent = _noted_flag("No recent agent could take it, so it was kept from a slot.")
    # See TaskWorkflowSelection.finished.
    finished = models.BooleanField(default=False, db_default=False, editable=False)
    # Never unset: however such a task is reopened, its selection is looked for by its id.
    once_finished = models.BooleanField(default=False, db_default=False, editable=False)
    cancelled_at = models.DateTimeField(null=True, blank=True, editable=False)
    cancelled_by = _noted_text("Who cancelled it.")
    cancel_note = _noted_text("Why it was cancelled.")

    needs_rollback = models.BooleanField(
        default=False, help_text="Lost its agent; to be rolled back."
    )
    failures = models.PositiveSmallIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, blank=True)
    last_error = models.TextField(blank=True)
    environment_error = _noted_flag("`retry_at` was set for a fault that is not the task's.")
    cost = models.FloatField(default=0, db_default=0, editable=False, help_text="So far.")
    cost_unknown = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="An attempt's cost is missing."
    )
    paused_at_cost = models.FloatField(
        default=0, db_default=0, editable=False, help_text="When its cost last paused it."
    )

    pr_url = models.URLField("pull request", max_length=limits.URL, blank=True)
    # "unrelated" is merged, but too early or in the wrong repository to stand for approval.
    pr_state = models.CharField(max_length=10, blank=True)
    pr_checked_at = models.DateTimeField(null=True, blank=True)
    pr_error = models.TextField(blank=True)
    pr_etag = models.TextField(blank=True)
    pr_failures = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Checks in a row that met a lasting error."
    )
    pr_imported = models.BooleanField(
        default=False, db_default=False, help_text="A file named it, so any merge of it counts."
    )

    objects = TaskQuerySet.as_manager()

    # Not stored: a list notes these on the tasks that it shows.
    diff_size: str
    clear_label: str
    waits: list[dict[str, Any]]

    class Meta:
        # Open work is read column by column, so finished tasks cost a tick nothing. The time
        # lets the board find the last few to finish.
        indexes = [
            models.Index(fields=["column", "project", "entered_at"], name="task_by_column"),
            # These two give a wake its window: the head of each queue, and whoever is cleared.
            models.Index(
                fields=["project", "column", "priority", "created_at", "id"], name="task_in_line"
            ),
            models.Index(fields=["project"], condition=Q(cleared=True), name="task_cleared"),
            models.Index(
                fields=["project"], condition=Q(finished=False, started=True), name="task_under_way"
            ),
            models.Index(
                fields=["project"], condition=Q(deferred_no_agent=True), name="task_deferred"
            ),
            models.Index(
                fields=["parent", "finished"], condition=Q(parent__isnull=False), name="task_child"
            ),
            models.Index(
                fields=["project"], condition=Q(epic=True, finished=False), name="task_open_epic"
            ),
            # These three help the overview to find the tasks that need a person.
            models.Index(fields=["column"], condition=FLAGGED, name="task_flagged"),
            models.Index(
                fields=["id"], condition=Q(cancelled_at__isnull=False), name="task_cancelled"
            ),
            models.Index(fields=["column"], condition=Q(failures__gt=0), name="task_failed"),
            # These two let a claim pass over the tasks that are for another kind of agent.
            models.Index(fields=["project", "claim_needs", "column"], name="task_by_needs"),
            models.Index(
                fields=["project", "claim_needs", "priority", "created_at", "id"],
                condition=Q(planning=True),
                name="task_to_plan",
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["project", "key"], name="task_key_once"),
            models.UniqueConstraint(
                fields=["project", "tracker", "tracker_id"],
                condition=~Q(tracker=""),
                name="issue_imported_once",
            ),
            models.CheckConstraint(condition=~Q(key=""), name="task_has_key"),
            models.CheckConstraint(
                condition=Q(priority__in=Priority.values), name="task_priority_known"
            ),
            models.CheckConstraint(
                condition=Q(pr_state__in=["", "open", "closed", "merged", "unrelated"]),
                name="task_pr_state_known",
            ),
            models.CheckConstraint(
                condition=Q(code_state__in=[state.value for state in CodeState]),
                name="task_code_state_known",
            ),
            # The states that no transition leads to.
            models.CheckConstraint(
                condition=Q(approval_asked=False) | Q(awaiting_approval=True),
                name="task_asked_awaits_approval",
            ),
            models.CheckConstraint(
                condition=Q(planning=False) | Q(cleared=False), name="task_planning_not_cleared"
            ),
            models.CheckConstraint(
                condition=Q(finished=False) | Q(once_finished=True), name="task_finish_remembered"
            ),
            models.CheckConstraint(
                condition=Q(deferred_no_agent=False) | Q(environment_error=False),
                name="task_delay_has_one_cause",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.key} {self.title}"

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        """A program's own save raises the version too, unless it names only other fields."""
        Project.lock([self.project_id])
        fields = kwargs.get("update_fields")
        if fields is not None:
            fields = {name.removesuffix("_id") for name in fields}
        if self._state.adding or (fields is not None and self.VERSIONED.isdisjoint(fields)):
            super().save(*args, **kwargs)
            return
        if fields is not None:
            kwargs["update_fields"] = fields | {"version"}
        self.version = F("version") + 1
        super().save(*args, **kwargs)
        self.refresh_from_db(fields=["version"])

    @transaction.atomic
    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        Project.lock([self.project_id])
        return super().delete(*args, **kwargs)

    def assign(self, fields: Mapping[str, Any]) -> None:
        """Set these fields, without saving."""
        for name, value in fields.items():
            setattr(self, name, value)

    @property
    def has_code(self) -> bool:
        """Whether its reported commit differs from its base, and is not merged."""
        return self.code_state in HAS_CODE

    @property
    def is_paused_for_cost(self) -> bool:
        return self.paused and 0 < self.paused_at_cost == self.cost

    @property
    def github_issue(self) -> int | None:
        if self.tracker == "github" and self.tracker_id.isdecimal():
            return int(self.tracker_id)
        return None

    @property
    def issue_repository(self) -> str:
        """As owner/name, if its export gave the address of its GitHub issue."""
        return "/".join(self.tracker_url.split("/")[3:5])


class Dependency(models.Model):
    """`task` does not start until `depends_on` is finished."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="dependencies", db_index=False)
    depends_on = models.ForeignKey(Task, models.CASCADE, related_name="dependents")

    class Meta:
        verbose_name_plural = "dependencies"
        constraints = [
            models.UniqueConstraint(fields=["task", "depends_on"], name="dependency_once")
        ]

    def __str__(self) -> str:
        return f"{self.task.key} depends on {self.depends_on.key}"
