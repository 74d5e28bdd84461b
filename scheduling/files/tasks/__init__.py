"""Tasks in and out of files: Tickboard's own, and the exports of other trackers."""

from scheduling.files.tasks.importing import import_tasks
from scheduling.files.tasks.writing import FORMATS, export_tasks

__all__ = ["FORMATS", "export_tasks", "import_tasks"]
