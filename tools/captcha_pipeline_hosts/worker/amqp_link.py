"""A channel to RabbitMQ that has a thread of its own, so heartbeats never wait for a job, and that comes back."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from urllib.parse import urlsplit

from pika import SelectConnection, URLParameters
from pika.adapters.select_connection import IOLoop
from pika.channel import Channel
from pika.connection import Connection
from pika.exceptions import ChannelClosedByBroker

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.listener import log, log_unexpected

_LONGEST_PAUSE = 5
_START_TIMEOUT = 30
_CLOSE_TIMEOUT = 5
_PRECONDITION_FAILED = 406
_NO_ANSWER = "it does not answer; a queue may have no leader"


def read_url(url: str) -> URLParameters:
    try:
        parts = urlsplit(url)
        # An @ further on means that a password was cut short, and that a piece of it would pass for the host.
        if parts.scheme in ("amqp", "amqps") and parts.hostname and url.count("@") == parts.netloc.count("@"):
            return URLParameters(url)
    except Exception:  # of many kinds, and their texts can quote the password
        pass
    raise UserError(
        "--amqp-url cannot be read. Give one such as amqp://user:password@host:5672/vhost, "
        "and percent-encode any of @ / ? # in the password."
    )


class Link(ABC):
    """pika is not thread-safe: other threads may use only `open`, `call` and `close`."""

    def __init__(self, parameters: URLParameters, role: str) -> None:
        self._parameters, self._role = parameters, role
        self._loop = IOLoop()
        self._thread = threading.Thread(target=self._run, name=role, daemon=True)
        self._connection: SelectConnection | None = None
        self._first_try: Future[BaseException | None] = Future()
        self._cause: BaseException | None = None
        self._pause = 0.0
        self._is_ready = self._is_closing = False

    def open(self) -> None:
        """Only the first connection must succeed: a mistake in the URL should not look like an outage."""
        self.call(self._connect)
        self._thread.start()
        try:
            error = self._first_try.result(_START_TIMEOUT)
        except TimeoutError:
            error = TimeoutError(_NO_ANSWER)
        if error:
            differs = isinstance(error, ChannelClosedByBroker) and error.reply_code == _PRECONDITION_FAILED
            fix = "Empty and delete what differs, or use another vhost" if differs else "Check it, and --amqp-url"
            broker = f"{self._parameters.host}:{self._parameters.port}"
            raise UserError(f"Cannot use RabbitMQ at {broker}: {describe(error)}. {fix}.")

    def call(self, function: Callable[[], object]) -> None:
        """Runs it on the link's thread, in the order of the calls."""
        self._loop.add_callback_threadsafe(function)  # type: ignore[arg-type]

    def close(self) -> None:
        if self._thread.is_alive():
            self.call(self._close)
            self._thread.join(_CLOSE_TIMEOUT)

    @abstractmethod
    def _prepare(self, channel: Channel) -> None:
        """Sets up each new channel, and calls `_ready` once that is done."""

    def _ready(self, _frame: object = None) -> None:
        self._pause, self._is_ready = 0, True
        if self._first_try.done():
            log.info("broker connected", extra={"role": self._role})
        else:
            self._first_try.set_result(None)

    def _drop(self, cause: BaseException | None) -> None:
        """Whatever goes wrong, the connection goes too, so there is one way to recover."""
        self._cause = self._cause or cause
        if self._connection and not (self._connection.is_closing or self._connection.is_closed):
            self._connection.close()

    def _run(self) -> None:
        while not self._is_closing:
            try:
                self._loop.start()
            except Exception as error:
                log_unexpected("broker link failed unexpectedly", error)
                self._drop(None)

    def _connect(self) -> None:
        self._cause, self._is_ready = None, False
        self._connection = SelectConnection(
            self._parameters,
            on_open_callback=self._on_open,
            on_open_error_callback=self._on_lost,
            on_close_callback=self._on_lost,
            custom_ioloop=self._loop,
        )

    def _on_open(self, connection: Connection) -> None:
        connection.channel(on_open_callback=self._on_channel)

    def _on_channel(self, channel: Channel) -> None:
        channel.add_on_close_callback(lambda _, cause: self._drop(cause))
        self._prepare(channel)
        self._loop.call_later(_START_TIMEOUT, lambda: self._report_silence(channel))

    def _report_silence(self, channel: Channel) -> None:
        """The broker keeps such a request until it can answer, so there is nothing to do but say so."""
        if channel.is_open and not self._is_ready:
            log.error("broker unreachable", extra={"role": self._role, "detail": _NO_ANSWER})

    def _on_lost(self, _connection: object, error: BaseException) -> None:
        self._connection, cause = None, self._cause or error
        if not self._first_try.done():
            self._is_closing = True
            self._first_try.set_result(cause)
        if self._is_closing:
            self._loop.stop()
        else:
            log.error("broker unreachable", extra={"role": self._role, "detail": describe(cause)})
            self._pause = min(self._pause * 2 + 0.1, _LONGEST_PAUSE)
            self._loop.call_later(self._pause, self._connect)

    def _close(self) -> None:
        self._is_closing = True
        if self._connection:
            self._drop(None)
        else:
            self._loop.stop()


def describe(error: BaseException) -> str:
    """The innermost of the errors that pika wraps in each other."""
    wrapped = [*error.args, getattr(error, "exception", None), *getattr(error, "exceptions", ())]
    if causes := [cause for cause in wrapped if isinstance(cause, BaseException)]:
        return describe(causes[-1])
    return (getattr(error, "reply_text", "") or str(error) or type(error).__name__).rstrip(".")
