"""Holding a runner's options against what its server has, so that it never idles in silence."""

from collections.abc import Collection

from scheduling.client.server import Server


def startup_warnings(
    server: Server, columns: Collection[str], projects: Collection[str]
) -> list[str]:
    """These stop nothing, since a workflow or a token may be changed while the runner waits."""
    found = []
    if columns:
        keys = {column["key"] for each in server.items("/workflows") for column in each["columns"]}
        for key in sorted(set(columns) - keys):
            found.append(f'no workflow has a column "{key}" (there are: {", ".join(sorted(keys))})')
    if projects:
        keys = {project["key"] for project in server.items("/projects")}
        for key in sorted(set(projects) - keys):
            found.append(f'--repo names "{key}", but the token has no such project')
    return found
