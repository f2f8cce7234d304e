"""The filters of the list of jobs, as the address holds them."""

from captcha_pipeline.operations.job_search import JobFilter
from captcha_pipeline_console.context import given, given_time

_KEYS = ("id", "state", "target", "reason", "since", "until")
OPEN = "open"  # stands for the three states of a job that has not ended


def chosen_filters() -> dict[str, str]:
    return {key: value for key in _KEYS if (value := given(key))}


def job_filter() -> JobFilter:
    state = given("state")
    return JobFilter.model_validate(
        {
            "states": ["waiting", "solving", "posting"] if state == OPEN else state and [state],
            "target": given("target"),
            "reason": given("reason"),
            "since": given_time("since"),
            "until": given_time("until"),
            "id_start": given("id"),
        }
    )
