"""A loopback server that answers as a test tells it to, and keeps what it was sent."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Target
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.sites.visit import Visit

WIDGET = '<div class="g-recaptcha" data-sitekey="KEY"></div>'
LENIENT = {"strict": False}


def form(inside="", attributes='method="post" action="/send"'):
    return f"<form {attributes}>{inside}{WIDGET}</form>"


def soon():
    return Deadline.after(20)


def visit_to(url, *, origins, rules=None, http_timeout=10, **job):
    settings = {"origins": origins, "authorization": "A test's own server", "success": {"text": "Thank you"}}
    target = Target.model_validate({**settings, **(rules or {})})
    return Visit(parse_job({"job_id": "job-1", "pageurl": url, **job}), target, http_timeout)


def reply(body="", status=200, content_type="text/html; charset=utf-8", **headers):
    content = body.encode() if isinstance(body, str) else body

    def answer(handler):
        handler.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": len(content), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(content)

    return answer


def redirect(location, status=302, **headers):
    return reply(status=status, Location=location, **headers)


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()


def hang(handler):
    handler.connection.recv(1)  # until the client gives up


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def fields(self):
        return parse_qsl(self.body.decode(), keep_blank_values=True)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.command, self.path, self.headers, body))
        with suppress(ConnectionError):
            self.server.routes.get(self.path.partition("?")[0], self.server.otherwise)(self)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *args):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.routes = {"/form": reply(form()), "/send": reply("Thank you")}
        self.otherwise = reply("Not found", 404)

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]

    def visit(self, page=None, *, path="/form", origins=None, **options):
        if page is not None:
            self.routes["/form"] = reply(page)
        return visit_to(self.origin + path, origins=origins or [self.origin], **options)

    def submit(self, page=None, **options):
        visit = self.visit(page, **options)
        visit.open(soon())
        return visit.post("TOKEN", soon())


@contextmanager
def running(server):
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.005})
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
