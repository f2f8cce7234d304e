"""`captcha-pipeline worker` as a process of its own, and its log."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

from captcha_pipeline.operations.actions import operate
from captcha_pipeline.pipeline import Pipeline
from tests.support.rig import to_toml

COMMAND = [sys.executable, "-m", "captcha_pipeline_cli", "worker"]


class Worker:
    def __init__(self, arguments, environment):
        self.lines = []
        self._changed = threading.Condition()
        self._has_ended = False
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)], env=os.environ | environment, stderr=subprocess.PIPE, text=True
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def logged(self, message):
        """Fails on a line that is not JSON, such as a traceback's."""
        assert all(line.startswith("{") for line in self.lines), "".join(self.lines)
        return [entry for entry in map(json.loads, list(self.lines)) if entry["message"] == message]

    def wait_for(self, message, count=1):
        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or len(self.logged(message)) >= count, 60)
            assert len(self.logged(message)) >= count, f"the worker did not log {message!r}"
        return self

    def begin_drain(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.wait_for("worker draining")

    def wait(self, timeout=30):
        status = self.process.wait(timeout)
        self._reader.join()
        return status

    def stop(self):
        self.begin_drain()
        assert self.wait() == 0

    def kill(self):
        self.process.kill()
        self.wait()

    def _read(self):
        with self.process.stderr as stream:
            for line in stream:
                with self._changed:
                    self.lines.append(line)
                    self._changed.notify_all()
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()


@contextmanager
def workers(folder):
    """Yields `launch(rig, *flags, **environment)`, and kills what is still running afterwards."""
    with ExitStack() as stack:

        def launch(rig, *flags, **environment):
            config = folder / f"{rig.site.port}.toml"
            if not config.exists():
                config.write_text(to_toml(rig.table))
            database = [] if "--state" in flags else ["--database-url", rig.conninfo]
            worker = Worker([*flags, "--config", config, *database], {"CAPTCHAAI_API_KEY": rig.key, **environment})
            stack.callback(lambda: print("".join(worker.lines[-50:])))  # pytest shows it if the test fails
            stack.callback(worker.kill)
            return worker

        yield launch


def wait_for_state(rig, job_id, state):
    rig.wait_for(lambda: (job := rig.job(job_id)) and job.state == state)
    return rig.job(job_id)


def resume(rig):
    """As an operator with no queue does it, which leaves the wakes to the workers."""
    operate(Pipeline(rig.settings, rig.pipeline.store.database, rig.key, send_wakes=None), {"action": "resume"})
