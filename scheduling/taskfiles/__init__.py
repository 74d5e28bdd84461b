"""Tasks in and out of CSV, XLSX and JSON files."""

from scheduling.taskfiles.reading import import_tasks
from scheduling.taskfiles.writing import FORMATS, export_tasks

__all__ = ["FORMATS", "export_tasks", "import_tasks"]
