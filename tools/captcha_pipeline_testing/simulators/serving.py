"""`simulate`: the provider by itself, for as long as the command runs."""

import json
import signal
import ssl
import threading
from contextlib import nullcontext

import click

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_testing.simulators.provider import SimulatedProvider

_THREADS = 10_000  # so that any settings fit
_INSTRUCTIONS = """\
In pipeline.toml, under [provider]:  base_url = "{base_url}"
In the pipeline's environment:       CAPTCHAAI_API_KEY={key}
In your application, verify at:      {siteverify}
Stop it with Ctrl-C."""


def serve(port: int, score: float, certificate: str | None, *, as_json: bool) -> None:
    context = _tls_context(certificate) if certificate else None
    try:
        provider = SimulatedProvider(threads=_THREADS, hcaptcha=True, score=score, port=port)
    except OSError as error:
        raise UserError(f"Cannot listen on port {port}: {error.strerror}. Give another --port.") from None
    stopped = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopped.set())
    with provider, provider.over_tls(context) if context else nullcontext(provider.url) as verifier:
        where = {"base_url": provider.url, "key": provider.key, "siteverify": f"{verifier}/siteverify"}
        click.echo(json.dumps(where) if as_json else _INSTRUCTIONS.format(**where))
        while not stopped.wait(0.2):  # a signal that another thread takes is handled only once this one wakes
            pass


def _tls_context(certificate: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, password="")
    except OSError:
        raise UserError(f"{certificate} should hold a certificate and its unencrypted key, both as PEM.") from None
    return context
