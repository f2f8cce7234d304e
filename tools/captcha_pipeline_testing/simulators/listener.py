"""A loopback port that gives each connection a thread, and can be shut and opened again."""

import selectors
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress


class Listener:
    def __init__(self, serve: Callable[[socket.socket], None], port: int = 0) -> None:
        self._serve = serve
        self._socket = _bound(port)
        self.port: int = self._socket.getsockname()[1]
        self._accepting: tuple[threading.Thread, socket.socket] | None = None
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._lock = threading.Lock()

    def start(self) -> None:
        if self._accepting:
            return
        if self._socket.fileno() < 0:
            self._socket = _bound(self.port)
        self._socket.listen(4096)
        self._socket.setblocking(False)
        stop, stopped = socket.socketpair()
        thread = threading.Thread(target=self._accept, args=[stopped], daemon=True)
        self._accepting = thread, stop
        thread.start()

    def stop(self) -> None:
        """New connections are refused; open ones go on."""
        if not self._accepting:
            return
        thread, stop = self._accepting
        self._accepting = None
        with stop:
            stop.send(b".")
            thread.join()
        self._socket.close()
        if sys.platform == "linux":  # keeps the port ours; elsewhere a bound port hangs a client instead of refusing it
            self._socket = _bound(self.port)

    def close(self) -> None:
        """Cuts every connection, and waits for its thread."""
        self.stop()
        self._socket.close()
        with self._lock:
            threads = list(self._connections.values())
            for connection in self._connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        for thread in threads:
            thread.join()

    def _accept(self, stopped: socket.socket) -> None:
        with stopped, selectors.DefaultSelector() as selector:
            selector.register(stopped, selectors.EVENT_READ)
            selector.register(self._socket, selectors.EVENT_READ)
            while all(key.fileobj is not stopped for key, _ in selector.select()):
                with suppress(BlockingIOError, ConnectionError):  # the client has left already
                    connection, _ = self._socket.accept()
                    thread = threading.Thread(target=self._run, args=[connection], daemon=True)
                    with self._lock:
                        self._connections[connection] = thread
                    thread.start()

    def _run(self, connection: socket.socket) -> None:
        try:
            with suppress(OSError):
                connection.setblocking(True)
                self._serve(connection)
        finally:
            with self._lock:
                del self._connections[connection]
            connection.close()


def _bound(port: int) -> socket.socket:
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind(("127.0.0.1", port))
    except OSError:
        bound.close()
        raise
    return bound
