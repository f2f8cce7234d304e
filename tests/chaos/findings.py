"""Holds what the database says against what the simulators and the queue saw."""

import json
from collections import Counter

from captcha_pipeline_testing.simulators import Refuse, Status


def broken_promises(job_ids, states, results, sites, dead_letters):
    """For each way to break a promise, the jobs that show it. `states` is by job id; `results` holds job ids."""
    accepted = Counter(post.job_id for site in sites for post in site.accepted())
    dead = {json.loads(message.body)["job_id"] for message in dead_letters}
    succeeded, failed, unknown = (
        {job_id for job_id in states if states[job_id] == state} for state in ("succeeded", "failed", "unknown")
    )
    repeated = {job_id for job_id, times in accepted.items() if times > 1}
    for site in sites:
        if not getattr(site, "idempotent", False):
            repeated |= {job_id for job_id in job_ids if not all(map(_filed_nothing, _posts(site, job_id)[:-1]))}
    return {
        "repeated posts": repeated,
        "jobs without an end state": set(job_ids) - succeeded - failed - unknown,
        "accepted posts recorded as failed": failed & set(accepted),
        "failed jobs with no message in the DLQ": failed - dead,
        "successes without an accepted post": succeeded - set(accepted),
        "successes and result rows that differ": succeeded ^ set(results),
    }


def wrong_values(jobs, sites):
    """The jobs whose filing lacks one of their values, or has one that is another job's. `jobs` has their bodies."""
    wrong = set()
    for site in sites:
        if hasattr(site, "filings"):
            filed = [(filing.job_id, filing.fields) for filing in site.filings()]
        else:
            filed = [(post.job_id, {name: post.value(name) for name in ("name", "email")}) for post in site.accepted()]
        for job_id, values in filed:
            if {name: value for name, value in values.items() if value} != json.loads(jobs[job_id])["fields"]:
                wrong.add(job_id)
    return wrong


def _posts(site, job_id):
    """Every step of a form counts, since a client cannot know which one files."""
    return [request for request in site.requests(job_id=job_id) if request.endpoint in ("step", "post")]


def _filed_nothing(post):
    """Only a refusal or a next step that the client was told of allows another post. A 502 in its place does not."""
    refusing = (429, 403) if post.job_id.startswith("plain") else (429,)  # only that target has a rule for 403
    if post.fault is None:
        return not post.accepted
    return isinstance(post.fault, Refuse) or (isinstance(post.fault, Status) and post.fault.status in refusing)
