"""Keeps a wizard from filing a job without one of its keys, as far as its last step can be known before the post."""

import re
from collections import deque
from collections.abc import Sequence

from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms import button_words
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.form_shapes import FormShape
from captcha_pipeline.sites.judging.page_content import PageContent
from captcha_pipeline.sites.post_plan import Plan

_MOST_KEPT = 100
_STEP_OF_TOTAL = re.compile(
    r"(?i)(?:step|page|schritt|seite|étape|paso|passo|etapa|stap|krok|steg|шаг|ステップ)"
    r" ?(\d) ?(?:/|[^\W\d]{1,3}) ?(\d+)"
)


def refuse_a_last_step(steps: Sequence[tuple[Page, Plan]]) -> None:
    """Raises Permanent if the step at hand is plainly the last, and a key of the job's has had no control."""
    if (unplaced := steps[-1][1].unplaced) and len(steps) > 1 and _is_plainly_the_last(steps):
        problem = "has had no control in any step, and this one is the last. Fix the key or, if more steps follow,"
        raise Permanent(Reason.BAD_FIELD, f"{printable(unplaced[0])} {problem} turn strict off.")


def _is_plainly_the_last(steps: Sequence[tuple[Page, Plan]]) -> bool:
    """It says "Step 3 of 3", or its button says "Submit" where the one before said "Next"."""
    (page_before, plan_before), (page, plan) = steps[-2:]
    lines = (line.text for line in PageContent(page.document).lines if not line.is_hidden)
    if counts := {pair for line in lines for pair in _STEP_OF_TOTAL.findall(line)}:
        return all(number == total for number, total in counts)
    before, button = plan_before.submission.button, plan.submission.button
    return bool(before and button and button_words.goes_on(page_before, before) and button_words.sends(page, button))


class DroppedKeys:
    """For a last step that does not say so: what one job was filed without. One target's, in one process."""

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
