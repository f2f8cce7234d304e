"""simulate."""

import json
import signal
import threading

import click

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
@click.option(
    "--certificate",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Serve siteverify over https, on a free port, with the certificate and key in this PEM file.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the addresses and the key as one line of JSON.")
def simulate(port: int, score: float, certificate: str | None, as_json: bool) -> None:
    """Serve a simulated provider and siteverify, to test against.

    It listens on 127.0.0.1 until stopped, and needs no key. Its tokens are made up: each passes its own siteverify
    once, and no real one.

    \b
    Example:
      captcha-pipeline simulate --port 8765
    """
    from captcha_pipeline_testing.simulators.serving import serving

    stopped = threading.Event()
    with serving(port, score, certificate) as where:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: stopped.set())
        click.echo(json.dumps(where._asdict()) if as_json else _INSTRUCTIONS.format(**where._asdict()))
        while not stopped.wait(0.2):  # a signal that another thread takes is handled only once this one wakes
            pass
