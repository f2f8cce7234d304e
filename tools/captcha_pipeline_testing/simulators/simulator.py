"""What the two simulators share: a port, a record of requests, scripted faults, and a way to wait."""

import socket
import ssl
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

from captcha_pipeline_testing.simulators.faults import Exchange, Fault, Hold
from captcha_pipeline_testing.simulators.listener import Listener
from captcha_pipeline_testing.simulators.wire import Request, Response

T = TypeVar("T")
Chooser = Callable[[Request], Fault | None]
_RECHECK_SECONDS = 0.02


@dataclass(eq=False)
class Script:
    """An injected fault. `hits` counts the requests that it has met."""

    endpoint: str
    fault: Fault | Chooser
    times: int | None
    only: dict[str, str]
    hits: int = 0

    def fault_for(self, request: Request) -> Fault | None:
        if request.endpoint != self.endpoint or any(getattr(request, key) != self.only[key] for key in self.only):
            return None
        return self.fault if isinstance(self.fault, Fault) else self.fault(request)


class Simulator(ABC):
    """A server on 127.0.0.1, at `url`, for the length of a `with` block. Its records outlive the block."""

    ENDPOINTS: ClassVar[tuple[str, ...]]

    def __init__(self, latency: float, port: int = 0) -> None:
        self.latency = latency  # seconds before each request is dealt with
        self._lock = threading.Condition()
        self._closed = threading.Event()
        self._changes = 0
        self._scripts: list[Script] = []
        self._holds: set[Hold] = set()
        self._requests: defaultdict[tuple[str | None, str | None], list[Request]] = defaultdict(list)
        self._listener = Listener(self._serve, port)
        self.port = self._listener.port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed.set()
        for hold in self._holds:
            hold.release()
        self._listener.close()

    def stop_listening(self) -> None:
        """An outage: connections are refused until `listen`. Requests in progress go on."""
        self._listener.stop()

    def listen(self) -> None:
        """Ends an outage, on the same port."""
        self._listener.start()

    @contextmanager
    def over_tls(self, context: ssl.SSLContext) -> Iterator[str]:
        """Serves the same on another port, with TLS, and yields that address."""
        listener = Listener(self._serve, tls=context)
        listener.start()
        try:
            yield f"https://127.0.0.1:{listener.port}"
        finally:
            listener.close()

    def inject(
        self,
        endpoint: str,
        fault: Fault | Chooser,
        times: int | None = 1,
        *,
        type: str | None = None,
        path: str | None = None,
        job_id: str | None = None,
    ) -> Script:
        """Meets the next `times` matching requests with the fault; with `times=None`, all of them until `clear`.

        In place of a fault, a callable may choose one, or None, for each request; calls to it never overlap, so it
        can draw from a seeded generator. A request meets one fault at most: that of the oldest script that has one.
        """
        self._check(endpoint)
        only = {"type": type, "path": path, "job_id": job_id}
        script = Script(endpoint, fault, times, {key: value for key, value in only.items() if value is not None})
        with self._lock:
            if times != 0:
                self._scripts.append(script)
        return script

    def hold(
        self,
        endpoint: str,
        times: int | None = 1,
        *,
        after: bool = False,
        then: Fault | None = None,
        type: str | None = None,
        path: str | None = None,
        job_id: str | None = None,
    ) -> Hold:
        """Injects a `Hold`, and returns it to wait on and to release."""
        hold = Hold(then, after=after)
        self.inject(endpoint, hold, times, type=type, path=path, job_id=job_id)
        return hold

    def clear(self, script: Script | None = None) -> None:
        """Removes that script, or all. Requests that are held stay held."""
        with self._lock:
            self._scripts = [other for other in self._scripts if script not in (None, other)]

    def requests(self, endpoint: str | None = None, job_id: str | None = None) -> list[Request]:
        """The requests so far, in order of arrival: all, or those of one endpoint, one job, or both."""
        if endpoint:
            self._check(endpoint)
        with self._lock:
            return list(self._requests.get((endpoint, job_id), ()))

    def wait_for(self, predicate: Callable[[], T], timeout: float = 30) -> T:
        """Returns the predicate's first true value. Raises TimeoutError.

        It is asked again at each request, and every 20 ms besides, so it may also look at the clock or a database.
        """
        end = time.monotonic() + timeout
        while True:
            seen = self._changes
            if value := predicate():
                return value
            if time.monotonic() >= end:
                raise TimeoutError(f"the condition did not come true in {timeout:g} s")
            with self._lock:
                if seen == self._changes:
                    self._lock.wait(_RECHECK_SECONDS)

    @abstractmethod
    def _describe(self, request: Request) -> None:
        """Fills in what scripts match on. Called under the lock."""

    @abstractmethod
    def _respond(self, request: Request) -> Response:
        """The normal work. Called under the lock."""

    def _check(self, endpoint: str) -> None:
        if endpoint not in self.ENDPOINTS:
            raise ValueError(f"no endpoint {endpoint!r} here. Use one of {', '.join(self.ENDPOINTS)}.")

    def _serve(self, request: Request, connection: socket.socket) -> None:
        self._meet(request).play(Exchange(request, connection, self._closed, self._work))

    def _meet(self, request: Request) -> Fault:
        """Records the request, and says what becomes of it."""
        fault = self._admit(request)
        if self.latency:
            self._closed.wait(self.latency)
        return fault

    def _admit(self, request: Request) -> Fault:
        with self._lock:
            self._refuse_if_closed()
            request.at = time.monotonic()
            self._describe(request)
            for endpoint in (None, request.endpoint):
                for job_id in {None, request.job_id}:
                    self._requests[endpoint, job_id].append(request)
            fault = request.fault = self._choose_fault(request)
            self._note_holds(fault)
            self._signal()
        return fault or Fault()

    def _note_holds(self, fault: object) -> None:
        """So that closing the simulator releases them."""
        while isinstance(fault, Hold):
            self._holds.add(fault)
            fault = fault.then

    def _choose_fault(self, request: Request) -> Fault | None:
        for script in self._scripts:
            if fault := script.fault_for(request):
                script.hits += 1
                if script.hits == script.times:
                    self.clear(script)
                return fault
        return None

    def _work(self, request: Request) -> Response:
        with self._lock:
            self._refuse_if_closed()
            response = self._respond(request)
            self._signal()
        return response

    def _refuse_if_closed(self) -> None:
        if self._closed.is_set():
            raise ConnectionAbortedError

    def _signal(self) -> None:
        self._changes += 1
        self._lock.notify_all()
