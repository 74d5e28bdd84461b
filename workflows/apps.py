import django_stubs_ext
from django.apps import AppConfig
from django.db.models.signals import post_migrate

# Lets annotations such as `ModelAdmin[Task]` be evaluated.
django_stubs_ext.monkeypatch()


class WorkflowsConfig(AppConfig):
    name = "workflows"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from workflows import signals, starters

        signals.announce_model_writes()
        post_migrate.connect(starters.install, sender=self)
