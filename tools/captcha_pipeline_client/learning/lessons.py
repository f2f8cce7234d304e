"""A job's reply as a lesson, and what follows from a person's answer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target, load_settings
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.filing_records import MAX_AT_ONCE
from captcha_pipeline.operations.job_decisions import Resolve
from captcha_pipeline.operations.job_queries import List
from captcha_pipeline.operations.kept_replies import JobReply, ReadReceipts, Replies
from captcha_pipeline.operations.remedies import LiftJobsHold
from captcha_pipeline.sites.filing.kept_reply import KeptReply
from captcha_pipeline.sites.judging.suggested_rules import RuleTable
from captcha_pipeline.store.decisions import no_such_job
from captcha_pipeline_client.backends.backend import Backend, pages
from captcha_pipeline_client.learning.meanings import MEANINGS, RULE_KEYS, Meaning, is_read_as
from captcha_pipeline_client.learning.references import Place, likely_references, place_of
from captcha_pipeline_client.learning.rule_choices import in_words, rule_choices, rule_for_words
from captcha_pipeline_client.learning.wrong_rules import WrongRules, as_written, without, wrong_rules
from captcha_pipeline_client.settings_file import set_keys, toml_value, written_value
from captcha_pipeline_client.this_user import this_user

_DECISIONS: dict[Meaning, Literal["posted", "not_posted", "retry"]] = {
    "filed": "posted",
    "refused": "not_posted",
    "try_again": "retry",
    "next_step": "retry",
}
_OPEN_MEANINGS: dict[State, tuple[Meaning, ...]] = {
    State.UNKNOWN: tuple(MEANINGS),
    State.SUCCEEDED: ("filed",),
    State.FAILED: ("refused", "try_again"),
}


@dataclass(frozen=True)
class Choice:
    rule: str  # as TOML. Empty if the target's rules read the reply so by now
    words: str


@dataclass(frozen=True)
class Reference:
    value: str
    where: str
    rule: str  # as TOML


@dataclass(frozen=True)
class Lesson:
    job_id: str
    target: str
    state: State
    status: int
    led_to: str | None  # the address after the redirects, without its query
    said: list[str]
    meanings: dict[Meaning, list[Choice]]  # those that the job's state leaves open. Some may have no rule to offer
    references: list[Reference]  # the likeliest first
    receipt: str | None  # what the target's own receipt rule reads here


@dataclass(frozen=True)
class Taught:
    target: str
    rules: dict[str, str]  # those that were added, as TOML, by their key
    settled: list[str]
    receipt: str | None
    removed: dict[str, str] = field(default_factory=dict)  # those that read the reply as something else


def teachable(backend: Backend, job_ids: Iterable[str]) -> Iterator[str]:
    """Those of the jobs that are unknown, and whose reply is kept."""
    return (job.job_id for job in _replies(backend, job_ids) if job.reply and job.state is State.UNKNOWN)


def lesson(backend: Backend, config: Path, job_id: str) -> Lesson:
    job, reply, target = _subject(backend, config, job_id)
    places = likely_references(reply, target) if "filed" in _OPEN_MEANINGS[job.state] else []
    meanings = {
        meaning: [
            _choice(rule) for rule in _rules(reply, without(target, _wrong(job, target, meaning)), meaning, places)
        ]
        for meaning in _OPEN_MEANINGS[job.state]
    }
    references = [Reference(place.value, place.where, toml_value(place.rule)) for place in places]
    led_to = reply.redirects[-1].partition("?")[0] if reply.redirects else None
    return Lesson(
        job_id,
        job.target,
        job.state,
        reply.status,
        led_to,
        reply.text,
        meanings,
        references,
        reply.receipt(target.receipt),
    )


def teach(
    backend: Backend,
    config: Path,
    job_id: str,
    meaning: Meaning,
    *,
    phrase: str | None = None,
    choice: int = 0,
    reference: str | int | None = None,
) -> Taught:
    """Saves the rule, and settles each unknown job of the target whose reply it explains.

    The rule is the lesson's `choice` for that meaning, unless a `phrase` is given. `reference` is the reference as the
    reply spells it, or its place among the lesson's.
    """
    job, reply, target = _subject(backend, config, job_id)
    if meaning not in _OPEN_MEANINGS[job.state]:
        flag = "--posted" if meaning == "filed" else "--not-posted"
        raise UserError(
            f"job {job_id} is {job.state}, so its reply cannot teach that. Correct it with `resolve {flag}` first."
        )
    target = without(target, wrong := _wrong(job, target, meaning))
    if reference is not None and meaning != "filed":
        raise UserError("Only a job that is filed has a reference.")
    likely = likely_references(reply, target)
    place = (
        _chosen(likely, reference) if isinstance(reference, int) else reference and place_of(reference, reply, target)
    )
    places = [place, *likely] if place else likely
    if phrase:
        rule: RuleTable = rule_for_words(reply, target, meaning, phrase, [one.value for one in places])
    elif offered := _rules(reply, target, meaning, places):
        rule = _chosen(offered, choice)
    else:
        fix = "Give the reply's words that say so, or settle the job with `resolve`, which saves no rule."
        raise UserError(f"Nothing in the reply to {job_id} plainly shows that. {fix}")
    added: dict[str, Any] = {RULE_KEYS[meaning]: rule} if rule else {}
    added |= {"receipt": place.rule} if place else {}
    rewritten = as_written(config, job.target, wrong)
    _save(config, job.target, added, {key: kept for key, (kept, _) in rewritten.items()})
    target = load_settings(config).targets[job.target]
    settled = _settle(backend, job.target, target, meaning)
    if meaning == "filed" and target.receipt:
        while not backend.perform(ReadReceipts(rules={job.target: target.receipt})).is_done:
            pass
    receipt = reply.receipt(target.receipt) if meaning == "filed" else None
    if receipt and place and job.state is State.SUCCEEDED:  # it was settled with no reference, or with a wrong one
        backend.perform(Resolve(job_ids=[job_id], decision="posted", receipt=receipt, by=this_user()))
    if settled:
        backend.perform(LiftJobsHold(target=job.target))
    rules = {key: toml_value(value) for key, value in added.items()}
    removed = {key: toml_value(dropped) for key, (_, dropped) in rewritten.items()}
    return Taught(job.target, rules, settled, receipt, removed)


def _wrong(job: JobReply, target: Target, meaning: Meaning) -> WrongRules:
    """Only a job that is settled overrules a rule."""
    return wrong_rules(job.reply, target, meaning) if job.reply and job.state is not State.UNKNOWN else {}


def _subject(backend: Backend, config: Path, job_id: str) -> tuple[JobReply, KeptReply, Target]:
    targets = load_settings(config).targets
    if not (job := next(_replies(backend, [job_id]), None)):
        raise no_such_job(job_id)
    if job.state not in _OPEN_MEANINGS:
        raise UserError(f"job {job_id} is {job.state}, so it has no reply to learn from.")
    if not job.reply:
        why = {
            State.UNKNOWN: "its post got none that could be read. Look at the site, then settle it with `resolve`",
            State.SUCCEEDED: "a confirmation is kept only for the target's record_days",
            State.FAILED: "it was never posted, or the target's rules explained the reply",
        }
        raise UserError(f"No reply to job {job_id} is kept: {why[job.state]}.")
    if job.target not in targets:
        raise UserError(f"{config} has no target {printable(job.target)}. Give the settings that ran it with --config.")
    return job, job.reply, targets[job.target]


def _replies(backend: Backend, job_ids: Iterable[str]) -> Iterator[JobReply]:
    rest = list(job_ids)
    while rest and (jobs := backend.perform(Replies(job_ids=rest[:MAX_AT_ONCE])).jobs):
        yield from jobs
        answered = {job.job_id for job in jobs}
        rest = [job_id for job_id in rest if job_id not in answered]


def _rules(reply: KeptReply, target: Target, meaning: Meaning, places: list[Place]) -> list[RuleTable]:
    """The empty rule stands for those that the target has."""
    if is_read_as(meaning, reply, target):
        return [{}]
    if meaning == "next_step" and any(place.is_named_so for place in places):
        return []  # a page that gives a reference has most likely filed, so this takes words that a person has chosen
    return rule_choices(reply, target, meaning, [place.value for place in places])


def _choice(rule: RuleTable) -> Choice:
    return Choice(toml_value(rule), in_words(rule)) if rule else Choice("", "The target's rules say so by now")


def _chosen(offered: list[Any], place: int) -> Any:
    if not 0 <= place < len(offered):
        raise UserError("That choice is no longer offered. Look at the reply again.")
    return offered[place]


def _save(config: Path, name: str, added: dict[str, Any], rewritten: dict[str, Any]) -> None:
    """A reply's rule joins those of its key. A receipt's takes the place of the one before."""
    keys = dict(rewritten)
    for key, rule in added.items():
        before = None if key == "receipt" else written_value(config, ("targets", name), key)
        rules = before if isinstance(before, list) else [before] if before else []
        if rule not in rules:
            keys[key] = [*rules, rule] if rules else rule
    if keys:
        set_keys(config, ("targets", name), keys)


def _settle(backend: Backend, name: str, target: Target, meaning: Meaning) -> list[str]:
    unknown = [job.job_id for page in pages(backend, List(state=State.UNKNOWN, target=name)) for job in page.jobs]
    settled = []
    for job in _replies(backend, unknown):
        if job.reply and not job.check_name and is_read_as(meaning, job.reply, target):
            decision = Resolve(
                job_ids=[job.job_id],
                decision=_DECISIONS[meaning],
                receipt=job.reply.receipt(target.receipt) if meaning == "filed" else None,
                note=f"The site's reply was read, and taught as the target's {RULE_KEYS[meaning]} rule.",
                by=this_user(),
                seen={job.job_id: job.changed_at},
            )
            settled += backend.perform(decision).resolved
    return settled
