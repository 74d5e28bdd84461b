"""Telling people when they are needed: `raising` writes notices, and `dispatcher` sends them."""
