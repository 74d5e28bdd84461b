"""Edits of workflows, and what they do to the tasks in them."""
