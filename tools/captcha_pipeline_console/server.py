"""Serves the console on loopback."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from waitress import wasyncore
from waitress.server import create_server

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.uploads import MAX_BYTES
from captcha_pipeline_client.workplace import Workplace
from captcha_pipeline_console.access import Access
from captcha_pipeline_console.app import create_app

_THREADS = 8


@contextmanager
def serving(workplace: Workplace, port: int = 0) -> Iterator[str]:
    """Yields the address with its secret. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UserError(f"Cannot serve on port {port}: {error.strerror}. Give another --port.") from None
    access = Access(listener.getsockname()[1], workplace.read_only)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that must wait
    channels: dict[int, socket.socket] = {}
    server = create_server(
        create_app(workplace, access),
        map=channels,
        sockets=[listener],
        threads=_THREADS,
        ident="captcha-pipeline",
        max_request_body_size=MAX_BYTES,
        asyncore_use_poll=True,
    )
    stopped = threading.Event()

    def serve() -> None:
        next_pruning = Deadline.after(0)
        while not stopped.is_set():
            if not (next_pruning.left or workplace.read_only):
                workplace.uploads.prune()
                next_pruning = Deadline.after(3600)
            wasyncore.loop(timeout=0.1, use_poll=True, map=channels, count=1)

    thread = threading.Thread(target=serve, name="console", daemon=True)
    thread.start()
    try:
        yield access.address
    finally:
        server.task_dispatcher.shutdown()
        stopped.set()
        thread.join()
        wasyncore.close_all(channels)
