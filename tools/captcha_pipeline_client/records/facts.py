"""A filing record in words, alike on a terminal and on paper."""

from datetime import UTC, datetime

from captcha_pipeline.model.filing import SentValue
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.filing_records import FilingRecord, Settlement

_HEADLINES = {
    State.SUCCEEDED: "Filed",
    State.UNKNOWN: "Not confirmed",
    State.FAILED: "Not filed",
    State.CANCELLED: "Not filed",
}
_OUTCOMES = {
    State.SUCCEEDED: "The site confirmed the post.",
    State.UNKNOWN: "The site may have this filing, but that is not confirmed.",
    State.FAILED: "The job failed ({reason}).",
    State.CANCELLED: "The job was cancelled.",
}
_OUTCOMES_BY_REASON = {
    Reason.RESOLVED_POSTED: "A person confirmed that the site has this filing.",
    Reason.LOOKED_UP: "The filing was found in the site's own records.",
    Reason.RESOLVED_NOT_POSTED: "A person found that the site does not have this filing.",
    Reason.ALREADY_THERE: "The site had such a record already, so this job was not posted.",
}
_DECISIONS = {
    "posted": "Marked as filed",
    "not_posted": "Marked as not filed",
    "retry": "Ordered to be posted again",
    "retry_failed": "Ordered to be tried again",
    "looked_up": "Found by a lookup",
    "receipt": "Receipt added",
    "cancel": "Cancelled",
}


def headline(record: FilingRecord) -> str:
    return _HEADLINES.get(record.state, "Under way")


def facts_of(record: FilingRecord) -> list[tuple[str, str]]:
    """Captions and texts, without the values, the files and the confirmation. What is not known is left out."""
    outcome = _OUTCOMES_BY_REASON.get(record.reason) or _OUTCOMES.get(record.state, "The job has not ended yet.")
    answer = record.http_status and f"HTTP {record.http_status}" + f", ending at {record.final_url}" * bool(
        record.final_url
    )
    facts = [
        ("Outcome", outcome.format(reason=record.reason)),
        ("Receipt", record.receipt),
        ("Target", record.target),
        ("Form", record.page),
        ("Account", record.account),
        ("Authorization", record.authorization),
        ("Job received", when(record.received_at)),
        ("Posted", when(record.posted_at)),
        ("Job ended", when(record.ended_at)),
        ("Site's answer", answer),
        ("Source", ", ".join(filter(None, (record.source_file, record.source_place)))),
        ("Started by", record.started_by),
        *(("Settled", _settled(settlement)) for settlement in record.settlements),
    ]
    return [(caption, text) for caption, text in facts if text]


def value_text(sent: SentValue) -> str:
    return f"{sent.shown} (sent as {sent.value})" if sent.shown and sent.value else sent.shown or sent.value


def when(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if moment else ""


def _settled(settlement: Settlement) -> str:
    what = _DECISIONS.get(settlement.decision, settlement.decision)
    who = f" by {settlement.decided_by}" if settlement.decided_by and settlement.decision != "looked_up" else ""
    return f"{what}{who} at {when(settlement.at)}" + (f": {settlement.note}" if settlement.note else ".")
