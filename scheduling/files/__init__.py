"""The files that users bring and take away: tasks, the set-up, and workflows from Fusion."""
