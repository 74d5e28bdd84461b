"""A local server that answers as GitHub's REST API does for pull requests."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if "/pulls?" in self.path:
            self._answer(self._list)
        elif self.path.partition("?")[0].endswith(("/reviews", "/comments")):
            self._answer(self._page)
        else:
            self._answer(self._pull)

    def do_POST(self):
        self._answer(self._create)

    def _answer(self, usual):
        self.server.requests.append((self.path, dict(self.headers)))
        status, headers, body = self.server.forced.get(self.path) or usual()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if status != 304:
            self.wfile.write(json.dumps(body).encode())

    def _pull(self):
        if not (state := self.server.pulls.get(self.path)):
            return 404, {}, {"message": "Not Found"}
        if self.headers["If-None-Match"] == (etag := f'"{state}"'):
            return 304, {}, None
        body = {"state": "open" if state == "open" else "closed", "merged": state == "merged"}
        return 200, {"ETag": etag}, body

    def _page(self):
        path, _, query = self.path.partition("?")
        page, size = (int(dict(parse_qsl(query))[name]) for name in ("page", "per_page"))
        rows = self.server.lists.get(path, [])
        more = {"Link": f'<{self.server.url}{path}?page={page + 1}>; rel="next"'}
        return 200, more if len(rows) > page * size else {}, rows[(page - 1) * size : page * size]

    def _open(self, head, base):
        """GitHub ignores a filter by head that does not begin with the owner."""
        branch = head.partition(":")[2]
        return [
            {"html_url": pull["html_url"]}
            for path, pull in self.server.opened.items()
            if self.server.pulls[path] == "open"
            and branch in ("", pull["head"])
            and base == pull["base"]
        ]

    def _list(self):
        query = dict(parse_qsl(self.path.partition("?")[2]))
        return 200, {}, self._open(query["head"], query["base"])

    def _create(self):
        pull = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self._open(f":{pull['head']}", pull["base"]):
            errors = [{"message": "A pull request already exists."}]
            return 422, {}, {"message": "Validation Failed", "errors": errors}
        number, repository = len(self.server.opened) + 1, "/".join(self.path.split("/")[2:4])
        pull["html_url"] = f"https://github.com/{repository}/pull/{number}"
        self.server.opened[f"{self.path}/{number}"] = pull
        self.server.pulls[f"{self.path}/{number}"] = "open"
        return 201, {}, {"number": number, "html_url": pull["html_url"]}

    def log_message(self, *args):
        pass


@contextmanager
def fake_github(tls=None):
    """`pulls` maps a path to a state, `forced` to a whole answer; `requests` lists what came."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pulls, server.forced, server.requests = {}, {}, []
        server.lists = {}  # by path: a pull request's reviews, or its comments
        server.opened = {}  # by path: what was sent to open each
        server.url = f"http://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http:", "https:")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
