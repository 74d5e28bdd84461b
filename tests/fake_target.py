"""A web hook and a mail server on loopback, which record what they are sent, and can fail."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Event, Thread

SECRET = "hush-hush"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        target = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = target.status
        target.attempts += 1
        target.answering.wait(60)
        if status == 200:
            target.messages.append(message)
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *args):
        pass


@contextmanager
def fake_target():
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.url = f"json://127.0.0.1:{server.server_port}/hooks/{SECRET}"
    server.status, server.attempts, server.messages = 200, 0, []
    server.answering = Event()
    server.answering.set()
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.answering.set()
        server.shutdown()
        server.server_close()


class _MailHandler(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        recipients = []
        for line in self.rfile:
            answer = b"250 ok"
            if line.upper().startswith(b"RCPT") and b"gone@" in line:
                answer = b"550 no such user"
            elif line.upper().startswith(b"RCPT"):
                recipients.append(line.decode().partition("<")[2].partition(">")[0])
            elif line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                while self.rfile.readline() not in (b".\r\n", b""):
                    pass
                self.server.delivered += recipients
                recipients = []
            self.wfile.write(answer + b"\r\n")


@contextmanager
def fake_mail_server():
    """It refuses the user "gone", and lists the others as `delivered`."""
    with ThreadingTCPServer(("127.0.0.1", 0), _MailHandler) as server:
        server.url = f"mailto://127.0.0.1:{server.server_address[1]}?from=tb@example.com"
        server.delivered = []
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
