"""Starts visits, and keeps what outlives one: each target's account, and the source of attachments."""

import os

from captcha_pipeline.config import Settings
from captcha_pipeline.model.attachments import FileSource
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import Job
from captcha_pipeline.sites.account import Account, Passwords
from captcha_pipeline.sites.dropped_keys import DroppedKeys
from captcha_pipeline.sites.sign_in_ledger import ProcessLedger, SignInLedger
from captcha_pipeline.sites.visit import Visit


class Visits:
    """Safe to share among threads. By default, a password comes from the variable that `password_env` names."""

    def __init__(
        self,
        settings: Settings,
        ledger: SignInLedger | None = None,
        passwords: Passwords | None = None,
        files: FileSource | None = None,
    ) -> None:
        self._settings, self._files = settings, files
        ledger, passwords = ledger or ProcessLedger(), passwords or self._password_from_environment
        seats = max(settings.provider.threads, settings.max_concurrent(CaptchaType.NONE))
        self._dropped = {name: DroppedKeys() for name in settings.targets}
        self.accounts = {
            name: Account(name, target, settings.timing.http_timeout, ledger, passwords, seats)
            for name, target in settings.targets.items()
            if target.sign_in
        }

    def start(self, job: Job, target_name: str) -> Visit:
        """Use it in a `with` block, whose end frees the session for another job."""
        target, account = self._settings.targets[target_name], self.accounts.get(target_name)
        return Visit(job, target, self._settings.timing.http_timeout, account, self._files, self._dropped[target_name])

    def _password_from_environment(self, target_name: str) -> str:
        sign_in = self._settings.targets[target_name].sign_in
        return os.environ.get(sign_in.password_env, "") if sign_in and sign_in.password_env else ""
