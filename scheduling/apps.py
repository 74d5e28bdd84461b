from django.apps import AppConfig
from django.core import checks
from django.core.signals import request_started
from django.db.models.signals import post_migrate, post_save, pre_delete, pre_migrate

from scheduling.hosting.checks import check_settings, require_apps


class SchedulingConfig(AppConfig):
    name = "scheduling"
    default_auto_field = "django.db.models.BigAutoField"

    def import_models(self) -> None:
        require_apps()
        super().import_models()

    def ready(self) -> None:
        from scheduling import history
        from scheduling.agents import server_heartbeat, tokens
        from scheduling.edits.trials import trial_resumed
        from scheduling.edits.workflows import starters
        from scheduling.flow import enrolling
        from scheduling.hosting import installing
        from scheduling.notifications import raising
        from scheduling.tasks import other_projects
        from scheduling.tick import wakes
        from workflows import signals
        from workflows.models import Project

        checks.register(check_settings)
        request_started.connect(server_heartbeat.on_request)
        history.recorded.connect(raising.on_recorded)
        history.recorded.connect(enrolling.on_recorded)
        history.recorded.connect(other_projects.on_recorded)
        trial_resumed.connect(enrolling.on_trial_resumed)
        signals.changed.connect(wakes.on_change)
        post_save.connect(wakes.on_project_saved, sender=Project)
        pre_delete.connect(tokens.on_group_deleting, sender="auth.Group")
        permissions = installing.NewPermissions()
        pre_migrate.connect(permissions.before_migrate, sender=self, weak=False)
        post_migrate.connect(permissions.after_migrate, sender=self, weak=False)
        post_migrate.connect(starters.install, sender=self)
        post_migrate.connect(installing.install, sender=self)
        post_migrate.connect(installing.name_unwaived_merges, sender=self)
