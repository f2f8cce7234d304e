"""Notices an earlier job's entry in a new session's form. The account keeps it, so all workers share this record.

The record holds no value, only digests that are too short to single one out. It has none of a password box.
"""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import TypedDict

from captcha_pipeline.sites.leftovers import sent_texts, shown_texts
from captcha_pipeline.sites.post_plan import Plan

_KEPT_POSTS = 5  # the site may have refused the latest, and so still show the one before


class Entry(TypedDict):
    blank: list[str]  # what the control showed before any job had filled it
    sent: list[list[str]]  # the latest first


Entries = dict[str, Entry]  # by the name of a control that some job has filled


def with_entries_of(plan: Plan, entries: Entries) -> Entries:
    """For a step that is about to be posted."""
    groups, updated = plan.submission.form.by_name(), dict(entries)
    for name, texts in sent_texts(plan.submission).items():
        if name in groups and all(control.kind != "password" for control in groups[name]):
            entry = entries.get(name) or Entry(blank=_digests(shown_texts(groups[name])), sent=[])
            sent = _digests(texts)
            earlier = [each for each in entry["sent"] if each != sent]
            updated[name] = Entry(blank=entry["blank"], sent=[sent, *earlier][:_KEPT_POSTS])
    return updated


def leftovers(plans: Sequence[Plan], entries: Entries) -> list[str]:
    """The last step's names that the job leaves alone, and that show an earlier job's entry."""
    given = {name for plan in plans for name in plan.submission.fields}
    carried = {control.name for plan in plans[:-1] for control in plan.submission.form.fields}
    return [
        name
        for name, group in plans[-1].submission.form.by_name().items()
        if name in entries and name not in given and name not in carried
        if _is_a_leftover(_digests(shown_texts(group)), entries[name])
    ]


def _is_a_leftover(shown: list[str], entry: Entry) -> bool:
    """A form's own value may change, as today's date does. A box that was empty has none, however it spells one."""
    sent = {digest for digests in entry["sent"] for digest in digests}
    return shown != entry["blank"] and (not entry["blank"] or sent.issuperset(shown))


def _digests(texts: Iterable[str]) -> list[str]:
    return sorted({sha256(text.encode(errors="replace")).hexdigest()[:6] for text in texts if text})
