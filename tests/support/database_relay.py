"""Stands between clients and a local Postgres: it counts their round trips, and can make each take longer."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from psycopg.conninfo import conninfo_to_dict, make_conninfo


class Relay:
    def __init__(self, conninfo, delay):
        self.conninfo, self.delay = conninfo, delay
        self.round_trips = 0

    def serve(self, listener, upstream):
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                server = socket.socket(socket.AF_UNIX)
                server.connect(upstream)
                was_answered = threading.Event()
                was_answered.set()
                for pump in (self._pass_requests, self._pass_answers):
                    threading.Thread(target=pump, args=(client, server, was_answered), daemon=True).start()

    def _pass_requests(self, client, server, was_answered):
        with client, suppress(OSError):
            while data := client.recv(1 << 20):
                if was_answered.is_set():
                    was_answered.clear()
                    self.round_trips += 1
                    time.sleep(self.delay)
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def _pass_answers(self, client, server, was_answered):
        with server, suppress(OSError):
            while data := server.recv(1 << 20):
                was_answered.set()
                client.sendall(data)


@contextmanager
def relay(conninfo, delay=0):
    """For a server on a Unix socket. `delay` is in seconds, for each round trip."""
    parts = conninfo_to_dict(conninfo)
    name = f".s.PGSQL.{parts.get('port', 5432)}"
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(Path(folder, name)))
        listener.listen()
        made = Relay(make_conninfo(conninfo, host=folder), delay)
        threading.Thread(target=made.serve, args=(listener, str(Path(parts["host"], name))), daemon=True).start()
        try:
            yield made
        finally:
            listener.shutdown(socket.SHUT_RDWR)
