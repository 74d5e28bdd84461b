"""When work will be done, and at what cost: the real planner, played forward many times."""
