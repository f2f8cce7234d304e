"""The library's log as plain lines on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from captcha_pipeline.model.listener import log
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline_cli.output.printing import note


class _PlainLog(logging.Handler):
    def __init__(self, every_change: bool) -> None:
        super().__init__()
        self._every_change = every_change

    def emit(self, record: logging.LogRecord) -> None:
        facts = vars(record)
        detail = facts.get("detail") or " ".join([facts.get("error", ""), *facts.get("frames", [])[-1:]]).strip()
        try:
            if "state" not in facts:
                note(f"{record.getMessage()}: {detail}")
            elif facts["reason"] == Reason.REPLACED and not self._every_change:
                pass  # no failure: the edited row takes its place, as the plan has said
            elif detail or self._every_change or facts["state"] is State.CANCELLED:
                note(f"{facts['job_id']}: {facts['state']} ({facts['reason']}){': ' if detail else ''}{detail}")
        except OSError:  # a closed terminal must not stop a job between its commit and its post
            self.handleError(record)


@contextmanager
def showing_log(*, every_change: bool) -> Iterator[None]:
    """Without `every_change`, only failures."""
    handler, level = _PlainLog(every_change), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
