"""A branch and a worktree for each task, and the merge that ends them."""
