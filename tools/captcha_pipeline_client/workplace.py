"""A place that stays open while a person works at it: its destination, settings file, dead letters and uploads."""

import os
import threading
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from platformdirs import user_state_path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import ConfigError, Settings, load_settings, settings_path
from captcha_pipeline.config.sign_in import SignIn
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.operations.job_search import Search
from captcha_pipeline.operations.operation import A, Operation
from captcha_pipeline.operations.remedies import LiftSignInHold
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches import Destination, open_destination
from captcha_pipeline_client.dead_letters import DeadLetters, open_dead_letters
from captcha_pipeline_client.passwords import missing_variable
from captcha_pipeline_client.uploads import Uploads
from captcha_pipeline_hosts.local.resources import api_key
from captcha_pipeline_hosts.local.state import DEFAULT_STATE


class Workplace(Backend):
    """A context manager, for any thread. On a state folder it hosts a worker, unless it is read-only."""

    destination: Destination

    def __init__(
        self,
        place: Place,
        *,
        read_only: bool = False,
        queue_url: str | None = None,
        amqp_url: str | None = None,
        key: str | None = None,  # a simulator's, in place of the user's own
    ) -> None:
        self.place, self.read_only = place, read_only
        self.config = settings_path(place.config)  # a stack has its own, but saved mappings are kept here
        self.uploads = Uploads(_uploads_folder(place))
        self.dead_letters: DeadLetters | None = None
        self.settings_problem: str | None = None  # why the file's latest edit is not in use
        self._queue = {"queue_url": queue_url, "amqp_url": amqp_url}
        self._key = key
        self._opened_with: tuple[Any, ...] = ()
        self._exits = ExitStack()
        self._closing: list[threading.Thread] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._open()
        try:
            self.perform(Search(limit=1))  # so that a wrong place is named now, and not on each page
            self.dead_letters = open_dead_letters(self.destination.backend, **self._queue)
        except BaseException:
            self._exits.close()
            raise
        return self

    def __exit__(self, *exception: Any) -> None:
        """The jobs in flight finish first."""
        self._exits.__exit__(*exception)
        for thread in self._closing:
            thread.join()

    @property
    def settings(self) -> Settings:
        return self.destination.settings

    @property
    def can_set_up(self) -> bool:
        return not (self.read_only or self.place.stack)

    @property
    def lacks_the_key(self) -> bool:
        if self._key or not self.destination.runs_jobs_here:
            return False
        try:
            api_key(target.type or CaptchaType.RECAPTCHA_V2 for target in self.settings.targets.values())
        except UserError:
            return True
        return False

    @property
    def accounts(self) -> dict[str, SignIn]:
        """By target, those whose password this process takes from a variable."""
        found = {name: target.sign_in for name, target in self.settings.targets.items()}
        return {name: sign_in for name, sign_in in found.items() if sign_in and sign_in.password_env}

    def lacks_the_password(self, target: str) -> bool:
        return target in self.accounts and missing_variable(self.settings, target) is not None

    def use_password(self, target: str, password: str) -> None:
        """It is kept in memory only. Entering another one lifts a hold for the sign-in."""
        sign_in = self.accounts.get(target)
        if not (sign_in and sign_in.password_env and password):
            raise UserError("Give the password of a target that has a sign-in.")
        os.environ[sign_in.password_env] = password
        for upload in self.uploads.newest_first():
            upload.forget_preview()
        if self.destination.runs_jobs_here:
            self.perform(LiftSignInHold(target=target))

    def perform(self, operation: Operation[A]) -> A:
        if self.read_only and not operation.only_reads():
            raise Refused("Nothing can be changed with --read-only.")
        return self.destination.backend.perform(operation)

    def use_key(self, key: str) -> None:
        """It is kept in memory only."""
        os.environ["CAPTCHAAI_API_KEY"] = key.strip()
        self.follow_settings()

    def follow_settings(self) -> None:
        """Takes up an edit of the settings file, as soon as no batch is running."""
        with self._lock:
            if self._version() == self._opened_with:
                self.settings_problem = None
            elif not all(filing.wait(0) for filing in self.destination.filings):
                self.settings_problem = "The settings have changed. They are taken up when the running batch ends."
            else:
                self._reopen()

    def _reopen(self) -> None:
        earlier = self._exits
        try:
            self._open()
        except ConfigError as error:
            self.settings_problem = f"The settings cannot be read, so the earlier ones are still in use.\n{error}"
            return
        self.settings_problem = None
        self._closing.append(threading.Thread(target=earlier.close, name="closing", daemon=True))
        self._closing[-1].start()  # its worker may be in the middle of a check

    def _open(self) -> None:
        version, exits = self._version(), ExitStack()
        is_first_use = not (self.place.config or self.config.exists())
        settings = None if self.place.stack else Settings() if is_first_use else load_settings(self.config)
        opening = open_destination(self.place, settings, standing=True, look_only=self.read_only, key=self._key)
        self.destination = exits.enter_context(opening)
        self._exits, self._opened_with = exits, version

    def _version(self) -> tuple[Any, ...]:
        has_a_file = not self.place.stack and self.config.is_file()
        return os.environ.get("CAPTCHAAI_API_KEY"), has_a_file and self.config.read_bytes()


def _uploads_folder(place: Place) -> Path:
    """A stack or a database has no state folder, so its uploads go to the user's own."""
    if name := place.stack or place.database_url:
        digest = sha256(repr((name, place.profile, place.region)).encode()).hexdigest()[:16]
        return user_state_path("captcha-pipeline") / "uploads" / digest
    return (place.state or DEFAULT_STATE).absolute() / "uploads"
