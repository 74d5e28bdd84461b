"""Saving lists of rules, and applying them to the tasks that an edit touches."""
