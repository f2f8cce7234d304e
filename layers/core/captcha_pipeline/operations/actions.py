"""Every operation by its action's name, and the admin function's way of asking for one: JSON in, and JSON out."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import problems_in
from captcha_pipeline.operations.activity import Activity
from captcha_pipeline.operations.batch_queries import FindJobs, FindTwins, ListOlderJobs, ListWaiting
from captcha_pipeline.operations.batch_start import NoteSources, Withdraw
from captcha_pipeline.operations.check_history import CheckHistory
from captcha_pipeline.operations.check_queries import Checks
from captcha_pipeline.operations.client_queries import ShowCoverage, ShowOutcome
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.dead_letter_operations import ListDiscards, RecordDiscards, ShowStandings
from captcha_pipeline.operations.diagnosis import Doctor
from captcha_pipeline.operations.event_queries import Events
from captcha_pipeline.operations.filing_records import RecordedJobs, Records
from captcha_pipeline.operations.form_check import FormCheck
from captcha_pipeline.operations.form_comparison import Compare
from captcha_pipeline.operations.job_decisions import Cancel, Resolve, RetryFailed
from captcha_pipeline.operations.job_queries import List, Show
from captcha_pipeline.operations.job_search import Match, Search, Unsettled
from captcha_pipeline.operations.kept_replies import ReadReceipts, Replies
from captcha_pipeline.operations.kept_values import Forget, JobValues, KeyDigests
from captcha_pipeline.operations.key_trial import TryKey
from captcha_pipeline.operations.operation import Answer, Json, Operation
from captcha_pipeline.operations.pauses import Pause, Resume
from captcha_pipeline.operations.remedies import LiftForRun, LiftJobsHold, LiftKeyPause, LiftSignInHold
from captcha_pipeline.operations.settings_query import ShowSettings
from captcha_pipeline.operations.status import Status
from captcha_pipeline.operations.stoppages import FindStoppages
from captcha_pipeline.store.decisions import Refused

_OPERATIONS: tuple[type[Operation[Any]], ...] = (
    Status,
    Show,
    List,
    Search,
    Match,
    Unsettled,
    Activity,
    Resolve,
    RetryFailed,
    Cancel,
    Pause,
    Resume,
    LiftKeyPause,
    LiftSignInHold,
    LiftJobsHold,
    LiftForRun,
    FormCheck,
    Compare,
    Doctor,
    Checks,
    CheckHistory,
    Events,
    ShowOutcome,
    ShowCoverage,
    ShowStandings,
    RecordDiscards,
    ListDiscards,
    TryKey,
    Records,
    RecordedJobs,
    JobValues,
    KeyDigests,
    Forget,
    Replies,
    ReadReceipts,
    ShowSettings,
    FindJobs,
    FindTwins,
    ListOlderJobs,
    ListWaiting,
    FindStoppages,
    NoteSources,
    Withdraw,
)
ACTIONS = {operation.action: operation for operation in _OPERATIONS}


def read_event(event: Any) -> Operation[Any]:
    """The operation that `{"action": ..., ...}` asks for. Raises Refused."""
    action = event.get("action") if isinstance(event, dict) else None
    if not isinstance(action, str) or action not in ACTIONS:
        raise Refused(f'send an object such as {{"action": "status"}}. The actions are {", ".join(ACTIONS)}.')
    try:
        return ACTIONS[action].model_validate({key: value for key, value in event.items() if key != "action"})
    except ValidationError as error:
        raise Refused(f"{action}: {'; '.join(map(str, problems_in(error)))}") from None


def operate(pipeline: Context, event: Any, patience: float = 10) -> Json:
    """Carries out an event. Raises Refused, or DatabaseUnavailable after `patience` seconds."""
    answer = read_event(event).perform(pipeline, Deadline.after(patience))
    as_json: Json = answer.as_json() if isinstance(answer, Answer) else to_jsonable_python(answer)
    return as_json
