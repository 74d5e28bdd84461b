"""A terminal and an assistant as clients of the API. Nothing here needs Django or a database."""
