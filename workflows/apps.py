import django_stubs_ext
from django.apps import AppConfig

# Lets annotations such as `ModelAdmin[Task]` be evaluated.
django_stubs_ext.monkeypatch()


class WorkflowsConfig(AppConfig):
    name = "workflows"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from workflows import signals

        signals.announce_model_writes()
