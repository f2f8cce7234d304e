"""simulate."""

import json
import signal
import threading

import click

from captcha_pipeline_cli.errors import UserError

_THREADS = 1000  # so that any settings fit
_INSTRUCTIONS = """\
In pipeline.toml, under [provider]:  base_url = "{base_url}"
In the pipeline's environment:       CAPTCHAAI_API_KEY={key}
In your application, verify at:      {siteverify}
Stop it with Ctrl-C."""


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port.")
@click.option(
    "--score",
    type=click.FloatRange(0, 1),
    default=0.9,
    metavar="NUMBER",
    help="The score of reCAPTCHA v3 tokens. Default: 0.9.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the addresses and the key as one line of JSON.")
def simulate(port: int, score: float, as_json: bool) -> None:
    """Serve a simulated provider and siteverify, to test against.

    It listens on 127.0.0.1 until stopped, and needs no key. Its tokens are made up: each passes its own siteverify
    once, and no real one.

    \b
    Example:
      captcha-pipeline simulate --port 8765
    """
    from captcha_pipeline_cli.simulators import SimulatedProvider

    try:
        provider = SimulatedProvider(threads=_THREADS, hcaptcha=True, score=score, port=port)
    except OSError as error:
        raise UserError(f"Cannot listen on port {port}: {error.strerror}. Give another --port.") from None
    stopped = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopped.set())
    with provider:
        where = {"base_url": provider.url, "key": provider.key, "siteverify": f"{provider.url}/siteverify"}
        click.echo(json.dumps(where) if as_json else _INSTRUCTIONS.format(**where))
        stopped.wait()
