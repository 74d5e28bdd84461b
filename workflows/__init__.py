"""What operators edit, and how a task's workflow is resolved."""
