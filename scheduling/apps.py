from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import post_migrate, post_save

from scheduling.checks import check_settings, require_apps


class SchedulingConfig(AppConfig):
    name = "scheduling"
    default_auto_field = "django.db.models.BigAutoField"

    def import_models(self) -> None:
        require_apps()
        super().import_models()

    def ready(self) -> None:
        from scheduling import installing, waking
        from scheduling.operations import moving
        from workflows import signals
        from workflows.models import Project

        checks.register(check_settings)
        signals.changed.connect(waking.on_change)
        signals.relocated.connect(moving.on_relocated)
        post_save.connect(waking.on_project_saved, sender=Project)
        post_migrate.connect(installing.install, sender=self)
