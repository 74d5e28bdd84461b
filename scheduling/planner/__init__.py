"""The one planner: (snapshot, now) -> moves and waiting reasons. It has no ORM and no clock."""
