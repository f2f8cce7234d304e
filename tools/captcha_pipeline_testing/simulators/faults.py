"""What can go wrong with a request, at either simulator.

A fault acts instead of the normal work. With `after=True` the work is done first: the post is accepted, the task
bought or the result read, and only the reply goes wrong.
"""

import json
import socket
import struct
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from captcha_pipeline_testing.simulators.pages import refusal_page
from captcha_pipeline_testing.simulators.wire import Request, Response


@dataclass
class Exchange:
    """A request in progress, as a fault sees it."""

    request: Request
    connection: socket.socket
    closed: threading.Event  # the simulator's
    respond: Callable[[Request], Response]
    response: Response | None = None

    def work(self) -> Response:
        """Does the normal work, once at most."""
        self.response = self.response or self.respond(self.request)
        return self.response

    def send(self, response: Response) -> None:
        self.connection.sendall(bytes(response))


@dataclass(eq=False)
class Fault:
    """The base of all faults. By itself it does the normal work and sends the normal reply."""

    after: bool = field(default=False, kw_only=True)

    def play(self, exchange: Exchange) -> None:
        if self.after:
            exchange.work()
        self.act(exchange)

    def act(self, exchange: Exchange) -> None:
        exchange.send(exchange.work())


class Reset(Fault):
    """Cuts the connection with a TCP reset."""

    def act(self, exchange: Exchange) -> None:
        exchange.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


class Empty(Fault):
    """Closes the connection without a byte. For a 200 without a body, use `Status(200, "")`."""

    def act(self, exchange: Exchange) -> None:
        pass


class Hang(Fault):
    """Says nothing until the client leaves."""

    def act(self, exchange: Exchange) -> None:
        while exchange.connection.recv(4096):
            pass


@dataclass(eq=False)
class Drip(Fault):
    """Starts a reply, then adds a byte each `interval` until the client leaves, which defeats a per-read timeout."""

    part: Literal["headers", "body"] = "body"
    interval: float = 0.02

    def act(self, exchange: Exchange) -> None:
        response = exchange.response or Response()
        if self.part == "headers":
            exchange.connection.sendall(response.head(None) + b"X-Drip:")
        else:  # always a 200 with no length: a client has no need of a redirect's body, and a cut looks like the end
            exchange.connection.sendall(Response().head(None) + b"\r\n" + response.content)
        while not exchange.closed.wait(self.interval):
            exchange.connection.sendall(b" ")


@dataclass(eq=False)
class Status(Fault):
    """Any reply, as in `Status(429, headers={"Retry-After": "3"})`. The default body is a gateway's HTML page."""

    status: int
    body: str | bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    def act(self, exchange: Exchange) -> None:
        body = f"<html><body><h1>HTTP {self.status}</h1></body></html>" if self.body is None else self.body
        exchange.send(Response(self.status, body, self.headers))


@dataclass(eq=False)
class Code(Fault):
    """A provider's code, in JSON or `bare`. A task that is polled runs on; to end it, use `Unsolvable`."""

    code: str
    bare: bool = False

    def act(self, exchange: Exchange) -> None:
        exchange.send(Response(200, self.code if self.bare else json.dumps({"status": 0, "request": self.code})))


class Refuse(Fault):
    """The site's refusal of a post: a 200 with an `errorlist`."""

    def act(self, exchange: Exchange) -> None:
        exchange.send(Response(200, refusal_page("the form was refused")))


class Unsolvable(Fault):
    """At a submit, the task runs for its time and ends unsolved. At a poll, it ends unsolved now."""


class KeepPending(Fault):
    """At a submit: the task stays live until `SimulatedProvider.finish` ends it."""


@dataclass(eq=False)
class Delay(Fault):
    """Waits, then goes on as usual."""

    seconds: float

    def act(self, exchange: Exchange) -> None:
        exchange.closed.wait(self.seconds)
        super().act(exchange)


@dataclass(eq=False)
class Hold(Fault):
    """Blocks requests until `release`, then goes on as usual, or with the fault `then`.

    The work is done on release even if the client has left, as on a real server; `then=Reset()` prevents that.
    """

    then: Fault | None = None
    arrived: list[Request] = field(default_factory=list, init=False, repr=False)
    _released: bool = field(default=False, init=False, repr=False)
    _changed: threading.Condition = field(default_factory=threading.Condition, init=False, repr=False)

    def wait(self, count: int = 1, timeout: float = 30) -> Request:
        """Waits until `count` requests have reached the hold, and returns the last of them. Raises TimeoutError."""
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.arrived) >= count, timeout):
                raise TimeoutError(f"{len(self.arrived)} of {count} requests reached the hold in {timeout:g} s")
            return self.arrived[count - 1]

    def release(self) -> None:
        """Lets the held requests go on, and later ones pass."""
        with self._changed:
            self._released = True
            self._changed.notify_all()

    def act(self, exchange: Exchange) -> None:
        with self._changed:
            self.arrived.append(exchange.request)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._released)
        exchange.request.fault = self.then or self
        (self.then or Fault()).play(exchange)
