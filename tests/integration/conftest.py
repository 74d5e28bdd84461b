import json

import pytest

from scheduling.agents.tokens import issue_token


class Api:
    """Calls the routes of the project "shop" with a token of its own."""

    def __init__(self, client, project):
        self.client, self.project = client, project
        self.token, self.secret = issue_token("bot", [project])

    def __call__(self, method, path, body=None):
        url = path if path.startswith("/api") else f"/api/v1/projects/shop{path}"
        data = "" if body is None else body if isinstance(body, str) else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.secret}"}
        return self.client.generic(method, url, data, "application/json", headers=headers)

    def claim(self, **body):
        response = self("POST", "/claims", body or None)
        assert response.status_code in (200, 204), response.content
        return response.json() if response.content else None

    def end(self, claim, action="finish", **body):
        if action == "send-back":
            body.setdefault("note", "Again.")
        return self("POST", f"/claims/{claim['lease']}/{action}", body or None)


@pytest.fixture
def api(client, project):
    return Api(client, project)
