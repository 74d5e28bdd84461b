"""Made-up projects, and agents that pretend to work on them."""
