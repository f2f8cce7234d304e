"""Serves one case, byte for byte as the case spells it."""

import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.forms.site import Request

WIDGET = '<div class="g-recaptcha" data-sitekey="sk"></div>'


class CaseSite(ThreadingHTTPServer):
    def __init__(self, case):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self._page = case.get("page", "")
        self.case = self._filled(case)
        self.posts, self.stored = [], []

    def reply_to(self, request):
        case, is_post = self.case, request.method == "POST"
        if is_post:
            self.posts.append(request)
        carried = request.headers.get("Cookie", "").encode("latin-1") + b"\n" + request.body
        for route in case.get("routes", ()):
            is_asked = route["on"].encode() == f"{request.method} {request.path}".encode("latin-1")
            if is_asked and all(need.encode() in carried for need in route.get("needs", ())):
                self.stored += [request] if route.get("stores") else []
                return route
        if is_post:
            return case.get("reply", {"body": "Thank you"})
        if self.posts and request.path in case.get("then", {}):
            return {"body": case["then"][request.path]}
        if request.path == "/form":
            return {"body": case["page"], "headers": case.get("page_headers", {})}
        return {"status": 404, "body": "Not found"}

    def as_bytes(self, reply):
        charset = self.case.get("charset", "utf-8")
        body = reply.get("body", "").encode(charset)
        body = re.sub(rb"\{x([0-9A-F]{2})\}", lambda byte: bytes.fromhex(byte[1].decode()), body)
        headers = {"Content-Type": f"text/html; charset={charset}", **reply.get("headers", {})}
        lines = [f"HTTP/1.1 {reply.get('status', 200)} Reply"]
        for name, values in ({"Connection": "close"} | headers).items():
            lines += (f"{name}: {value}" for value in (values if isinstance(values, list) else [values]))
        if "Content-Length" not in headers:
            lines.append(f"Content-Length: {len(body)}")
        return "\r\n".join([*lines, "", ""]).encode() + body

    def _filled(self, value):
        if isinstance(value, dict):
            return {key: self._filled(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._filled, value))
        if isinstance(value, str):
            for name, text in {
                "page": self._page,
                "v2": WIDGET,
                "origin": self.origin,
                "port": self.server_port,
            }.items():
                value = value.replace(f"{{{name}}}", str(text))
        return value


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.requestline.split(" ")[1], self.headers, body)
        self.wfile.write(self.server.as_bytes(self.server.reply_to(request)))

    def do_POST(self):
        self.do_GET()
