"""Edits of the set-up."""
