"""The programs that reach Tickboard over HTTP: the runner, `task` and `mcp`. No Django."""
