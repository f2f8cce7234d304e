"""Files jobs and follows them, on one machine or on a stack. docs/how-to/programs.md describes the names here."""

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.events import CheckChanged, Event, JobEnded, MessageRejected
from captcha_pipeline.model.job import InvalidJob
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.client_queries import Outcome
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_client.application.client import Client
from captcha_pipeline_client.application.messages import File, JobData
from captcha_pipeline_client.application.results import NotEnded, Rejected, Sent
from captcha_pipeline_client.backends.job_queue import NotSent

__all__ = [
    "CheckChanged",
    "Client",
    "DatabaseUnavailable",
    "Event",
    "File",
    "InvalidJob",
    "JobData",
    "JobEnded",
    "MessageRejected",
    "NotEnded",
    "NotSent",
    "Outcome",
    "Reason",
    "Refused",
    "Rejected",
    "Sent",
    "State",
    "UserError",
]
