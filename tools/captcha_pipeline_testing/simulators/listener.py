"""The standard library's threading server on a loopback port, which can be shut and opened again."""

import socket
import ssl
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any

from captcha_pipeline_testing.simulators.wire import Request, read_request

Serve = Callable[[Request, socket.socket], None]  # it writes the reply itself, since a fault may write half of one


class Listener:
    def __init__(self, serve: Serve, port: int = 0, tls: ssl.SSLContext | None = None) -> None:
        self.serve, self.tls = serve, tls
        self.connections: dict[socket.socket, threading.Thread] = {}
        self._server = _Server(self, port)
        self.port: int = self._server.server_address[1]
        self._accepting: threading.Thread | None = None

    def start(self) -> None:
        if self._accepting:
            return
        if self._server.fileno() < 0:
            self._server = _Server(self, self.port)
        self._server.server_activate()
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def stop(self) -> None:
        """New connections are refused; open ones go on."""
        if not (thread := self._accepting):
            return
        self._accepting = None
        with socket.create_connection(("127.0.0.1", self.port)):  # ends the wait for a connection
            thread.join()
        self._server.server_close()
        if sys.platform == "linux":  # keeps the port ours; elsewhere a bound port hangs a client instead of refusing it
            self._server = _Server(self, self.port)

    def close(self) -> None:
        """Cuts every connection, and waits for its thread."""
        self.stop()
        self._server.server_close()
        for connection, thread in self.connections.copy().items():
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # below TLS, which another thread is using
            thread.join()

    def _accept(self) -> None:
        while self._accepting:
            with suppress(ConnectionError):  # the client has left already
                self._server.process_request(*self._server.get_request())


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 4096

    def __init__(self, listener: Listener, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler, bind_and_activate=False)
        self.listener = listener
        try:
            self.server_bind()
        except OSError:
            self.server_close()
            raise

    def process_request(self, request: Any, client_address: Any) -> None:
        if tls := self.listener.tls:
            request = tls.wrap_socket(request, server_side=True, do_handshake_on_connect=False)
        thread = threading.Thread(target=self.process_request_thread, args=(request, client_address), daemon=True)
        self.listener.connections[request] = thread
        thread.start()

    def shutdown_request(self, request: Any) -> None:
        """Without the usual half-close, which would reach the client ahead of a reset."""
        self.listener.connections.pop(request, None)
        request.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # that is a client that has left
            raise


class _Handler(StreamRequestHandler):
    server: _Server

    def handle(self) -> None:
        if request := read_request(self.rfile):
            self.server.listener.serve(request, self.connection)
