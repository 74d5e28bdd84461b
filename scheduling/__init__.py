"""What acts on workflows and tasks: ticks, agents, the API and the admin."""
