"""The HTTP API. Each route parses, calls one operation, and renders."""
