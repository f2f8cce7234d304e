"""ministack on loopback, and the real CDK command line pointed at it."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import boto3

from captcha_pipeline_cdk.assets import uv
from tests.infra.host import PYTHON, ROOT
from tests.support.postgres import free_port

MINISTACK = "ministack==1.5.33"


def eventually(probe, seconds=60):
    """Returns the probe's first true value. The emulator has no signal to wait on."""
    give_up = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < give_up, f"still not so after {seconds} s"
        time.sleep(0.2)
    return value


class Emulator:
    def __init__(self, folder, port):
        self.folder = folder
        self.url = f"http://localhost:{port}"

    def client(self, service):
        return boto3.client(service, endpoint_url=self.url)

    @property
    def environment(self):
        return os.environ | {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_S3": self.url,
            "AWS_REGION": os.environ["AWS_DEFAULT_REGION"],
            "CDK_HOME": str(self.folder / "cdk-home"),
            "CDK_S3_FORCE_PATH_STYLE": "true",
            "CDK_VALIDATION": "false",  # the CDK's own linter takes as long as the synth, and tests/infra runs it
        }

    def cdk(self, *arguments, cwd, **environment):
        return subprocess.run(
            [ROOT / "node_modules/.bin/cdk", *arguments, "--no-notices"],
            cwd=cwd,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def bootstrap(self):
        """By name and away from any app, which the CDK would synthesize first."""
        account = self.client("sts").get_caller_identity()["Account"]
        result = self.cdk("bootstrap", f"aws://{account}/{os.environ['AWS_DEFAULT_REGION']}", cwd=self.folder)
        assert result.returncode == 0, result.stdout

    def outputs(self, stack_name):
        [stack] = self.client("cloudformation").describe_stacks(StackName=stack_name)["Stacks"]
        return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}

    def invoke(self, function, event):
        reply = self.client("lambda").invoke(FunctionName=function, Payload=json.dumps(event))
        answer = json.load(reply["Payload"])
        assert "FunctionError" not in reply, answer
        return answer


@contextmanager
def ministack(folder):
    # It pins botocore, so it has an environment of its own; and it runs the functions on its own Python.
    tool = ("tool", "run", "--python", PYTHON, "--from", MINISTACK, "ministack")
    uv(*tool, "--help")  # installs it, which should not count as a slow start
    port = free_port()
    environment = os.environ | {
        "GATEWAY_PORT": str(port),
        "BIND_HOST": "127.0.0.1",
        "MINISTACK_HOST": "127.0.0.1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",  # the functions inherit it
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "TMPDIR": str(folder),
    }

    def listens():
        assert process.poll() is None, (folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (folder / "log").open("w") as log:
        command = [sys.executable, "-m", "uv", *tool]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        eventually(listens)
        yield Emulator(folder, port)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with the functions that it started
        process.wait()
