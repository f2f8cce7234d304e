"""The provider by itself, for the tests of an application in any language."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_testing.simulators.provider import SimulatedProvider

_THREADS = 10_000  # so that any settings fit


class Addresses(NamedTuple):
    base_url: str
    key: str
    siteverify: str


@contextmanager
def serving(port: int, score: float, certificate: str | None) -> Iterator[Addresses]:
    context = _tls_context(certificate) if certificate else None
    try:
        provider = SimulatedProvider(threads=_THREADS, hcaptcha=True, score=score, port=port)
    except OSError as error:
        raise UserError(f"Cannot listen on port {port}: {error.strerror}. Give another --port.") from None
    with provider, provider.over_tls(context) if context else nullcontext(provider.url) as verifier:
        yield Addresses(provider.url, provider.key, f"{verifier}/siteverify")


def _tls_context(certificate: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, password="")
    except OSError:
        raise UserError(f"{certificate} should hold a certificate and its unencrypted key, both as PEM.") from None
    return context
