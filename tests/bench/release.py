"""The last release's code, beside today's, so that one run measures both."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

RELEASE = "f3f46e6"
_HERE = Path(__file__).parents[2]
_DRIVER = Path(__file__).with_name("driver.py")


@dataclass(frozen=True)
class Code:
    name: str
    root: Path

    @property
    def process_options(self):
        """For subprocess: with these, Python imports this code in place of the installed one."""
        folders = [self.root / folder for folder in ("layers/core", "functions", "infra", "cli", "tools")]
        return {"cwd": self.root, "env": os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}}

    @contextmanager
    def driver(self, **setup):
        """A process that runs this code's pipeline as `driver.py` is told to."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-P", _DRIVER], **pipes, **self.process_options) as process:
            try:
                driver = Driver(process)
                assert Path(driver.call("start", **setup)).is_relative_to(self.root), "it imported other code"
                yield driver
            finally:
                process.kill()


class Driver:
    def __init__(self, process):
        self._process = process

    def send(self, command, **arguments):
        print(json.dumps([command, arguments]), file=self._process.stdin, flush=True)

    def answer(self):
        return json.loads(self._process.stdout.readline())

    def call(self, command, **arguments):
        self.send(command, **arguments)
        return self.answer()


TODAY = Code("today", _HERE)


@cache
def released():
    folder = Path(tempfile.mkdtemp(prefix="captcha-pipeline-release-"))
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.run(["git", "archive", RELEASE], cwd=_HERE, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return Code(f"release {RELEASE}", folder)


def both():
    return TODAY, released()
