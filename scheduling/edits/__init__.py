"""Edits of the set-up: selections, rules, configs and workflows. Start reading at `base.py`."""

from scheduling.edits.base import Batch, Edit
from scheduling.edits.committing import commit
from scheduling.edits.previewing import Preview, preview

__all__ = ["Batch", "Edit", "Preview", "commit", "preview"]
