"""Creating, editing and deleting tasks. `saving.save_tasks` is the way in."""
