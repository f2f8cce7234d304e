"""Submit CAPTCHA-protected forms on declared targets: never twice, never lost, never over the plan.

The names here are the public ones; docs/how-to/programs.md describes them.
"""

from captcha_pipeline.config import ConfigError, Settings, load_settings
from captcha_pipeline.model.captcha_types import CaptchaType, Challenge
from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Retry
from captcha_pipeline.model.job import InvalidJob, Job, parse_job
from captcha_pipeline.model.listener import Listener
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.provider.client import Kind, Provider, ProviderReply, classify
from captcha_pipeline.sites.attachments import Folder
from captcha_pipeline.store import Database, DatabaseUnavailable
from captcha_pipeline.store.migrate import apply_migrations

__all__ = [
    "CaptchaType",
    "Challenge",
    "ConfigError",
    "Database",
    "DatabaseUnavailable",
    "DeadLetter",
    "Delivery",
    "Done",
    "Folder",
    "InvalidJob",
    "Job",
    "Kind",
    "Listener",
    "Pipeline",
    "Provider",
    "ProviderReply",
    "Reason",
    "Retry",
    "Settings",
    "State",
    "apply_migrations",
    "classify",
    "load_settings",
    "parse_job",
]
