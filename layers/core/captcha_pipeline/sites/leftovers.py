"""Notices when a form comes back filled with an earlier job's entries, which no other job may send."""

from collections.abc import Iterator, Sequence

from captcha_pipeline.sites.forms.controls import SUBMIT_BUTTONS, Control
from captcha_pipeline.sites.forms.entries import texts_of
from captcha_pipeline.sites.forms.field_values import takes_several
from captcha_pipeline.sites.forms.submission import Submission
from captcha_pipeline.sites.judging.echoes import fold
from captcha_pipeline.sites.post_plan import Plan

_SHORTEST_TELLING = 3  # characters; a shorter value is in other controls by chance


class FormMemory:
    """What the steps of a form showed at first in one session, and what the last jobs put in. It lives in memory only.

    Each method takes the plans of a job's steps so far.
    """

    def __init__(self) -> None:
        self._shown_at_first: dict[tuple[int, str], list[str]] = {}  # by step and name
        self._last_sent: dict[str, set[str]] = {}  # by name

    @property
    def is_empty(self) -> bool:
        return not self._last_sent

    def note(self, plans: Sequence[Plan]) -> None:
        """For a job that has made its last post."""
        for step, submission in enumerate((plan.submission for plan in plans), 1):
            for name, group in submission.form.by_name().items():
                self._shown_at_first.setdefault((step, name), shown_texts(group))
            self._last_sent |= sent_texts(submission)

    def may_have_leftovers(self, plans: Sequence[Plan]) -> bool:
        """Of the last step. It errs toward True: a site may show an entry in another format or under another name."""
        sent = {text for texts in self._last_sent.values() for text in texts if len(text) >= _SHORTEST_TELLING}
        sent -= set(map(fold, plans[-1].own_values))
        return any(name in self._last_sent or not sent.isdisjoint(shown) for name, shown in self._changed(plans))

    def _changed(self, plans: Sequence[Plan]) -> Iterator[tuple[str, list[str]]]:
        """A later step carries the job's own earlier answers. A job may tick one box of a group and leave the rest."""
        *earlier, submission = (plan.submission for plan in plans)
        carried = {control.name for step in earlier for control in step.form.fields}
        for name, group in submission.form.by_name().items() if self._last_sent else ():
            is_left_alone = name not in carried and (name not in submission.fields or takes_several(group))
            if is_left_alone and (shown := shown_texts(group)) != self._shown_at_first.get((len(plans), name), []):
                yield name, shown


def sent_texts(submission: Submission) -> dict[str, set[str]]:
    """What the job puts in, by name."""
    sent = {name: set(map(fold, texts_of(value))) for name, value in submission.fields.items()}
    for control in submission.form.fields:
        if submission.fields.get(control.name) is True:
            sent[control.name].add(fold(control.value))
    return sent | {name: {fold(file.name) for file in files} for name, files in submission.uploads.items()}


def shown_texts(group: list[Control]) -> list[str]:
    """The hidden twin of a checkbox says nothing of it."""
    controls = [control for control in group if control.is_field] or group
    sent = (control for control in controls if not control.disabled and control.kind not in SUBMIT_BUTTONS)
    return [fold(text) for control in sent for text in control.defaults() if text.strip()]
