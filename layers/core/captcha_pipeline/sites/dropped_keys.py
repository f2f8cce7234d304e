"""A wizard does not say which step is its last. Once a job was filed without one of its keys, no other need be."""

from collections import deque

from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.form_shapes import FormShape
from captcha_pipeline.sites.post_plan import Plan

_MOST_KEPT = 100


class DroppedKeys:
    """One target's, in one process."""

    def __init__(self) -> None:
        self._dropped: deque[tuple[FormShape, str]] = deque(maxlen=_MOST_KEPT)

    def note(self, page: Page, plan: Plan) -> None:
        """For the step that filed the job."""
        last_step = FormShape.of(page, plan.submission.form)
        self._dropped.extend([(last_step, key) for key in plan.unplaced])

    def refuse_another(self, page: Page, plan: Plan) -> None:
        """Raises Permanent before a step that would file the job without such a key."""
        known = self._dropped.copy()
        for key in plan.unplaced if known else ():
            if (FormShape.of(page, plan.submission.form), key) in known:
                problem = "has had no control in any step, and this one filed an earlier job without it"
                raise Permanent(Reason.BAD_FIELD, f"{printable(key)} {problem}. Fix the key, or leave it out.")
