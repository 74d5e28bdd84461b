"""Fusion's workflow export file, in and out. Nothing outside this package knows the format."""

from scheduling.files.fusion.reading import read_workflow
from scheduling.files.fusion.storing import (
    export_workflow,
    nothing_to_replace,
    read_import,
)
from scheduling.files.fusion.writing import export_warnings

__all__ = [
    "export_warnings",
    "export_workflow",
    "nothing_to_replace",
    "read_import",
    "read_workflow",
]
