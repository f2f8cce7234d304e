"""The built worker under AWS's runtime client, from the start of Python until it asks for its first event."""

import os
import socket
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from captcha_pipeline_cdk.assets import SETTINGS_FILE, build_functions, build_layer, uv
from tests.bench.release import released
from tests.bench.scene import peak_megabytes
from tests.infra.host import HOST, PYTHON

ROUNDS = 15
BASELINE = """
import aws_lambda_powertools.utilities.batch, boto3, psycopg, requests, selectolax.lexbor, w3lib.encoding
from aws_lambda_powertools import Logger, Metrics
from pydantic import BaseModel, Field

def handler(event, context):
    pass
"""


def measure():
    with TemporaryDirectory() as folder:
        uv(
            "pip",
            "install",
            "--compile-bytecode",
            "--python",
            PYTHON,
            "--target",
            folder,
            f"awslambdaric=={version('awslambdaric')}",
        )
        Path(folder, "baseline.py").write_text(BASELINE)
        code = build_functions(HOST, Path("pipeline.toml").resolve(), None)
        path = os.pathsep.join(map(str, (code, build_layer(HOST) / "python", folder)))
        handlers = ("captcha_pipeline_functions.worker.handler", "baseline.handler")
        ours, bare = zip(*([_start(handler, code, path) for handler in handlers] for _ in range(ROUNDS)), strict=True)
    # Pair by pair, so that a slow moment of the machine falls on both.
    ratio = median(seconds / bare_seconds for (seconds, _), (bare_seconds, _) in zip(ours, bare, strict=True))
    yield "Cold start of the worker, median seconds", median(seconds for seconds, _ in ours)
    yield "Cold start against a handler that only imports the libraries", ratio, "<=", 1.1
    yield "Cold start of the worker, peak MB", max(megabytes for _, megabytes in ours), "<", 128
    yield "    the release's, against a handler that only imports its libraries", _ratio_of_the_release()


def _ratio_of_the_release():
    """By its own benchmark, since it builds another layer."""
    script = "import tests.conftest, tests.bench.cold_start as it; print(list(it.measure())[1][1])"
    return float(subprocess.check_output([sys.executable, "-c", script], **released().process_options))


def _start(handler, code, path):
    with socket.create_server(("127.0.0.1", 0)) as runtime_api:
        runtime_api.settimeout(30)
        environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_")} | {
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{runtime_api.getsockname()[1]}",
            "CAPTCHA_PIPELINE_CONFIG": SETTINGS_FILE,
            "PYTHONPATH": path,
        }
        started = time.perf_counter()
        with subprocess.Popen(
            [PYTHON, "-S", "-B", "-m", "awslambdaric", handler], cwd=code, env=environment
        ) as process:
            try:
                connection, _ = runtime_api.accept()
                with connection:
                    assert b"/invocation/next" in connection.recv(4096), "the handler did not load"
                    figures = time.perf_counter() - started, peak_megabytes(process.pid)
                    process.kill()
                return figures
            finally:
                process.kill()
