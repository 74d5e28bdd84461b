"""What an edit would do, by the real planner. Nothing here writes a task or takes a lock."""
