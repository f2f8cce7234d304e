"""Some portals reopen the account's unfinished draft. Going on from there would file another job's first steps."""

import re

from captcha_pipeline.config import Target
from captcha_pipeline.config.reply_rules import alternatives
from captcha_pipeline.model.failures import Hold
from captcha_pipeline.model.states import HoldCause
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging import page_meets
from captcha_pipeline.sites.judging.form_shapes import FormShape
from captcha_pipeline.sites.judging.page_content import PageContent
from captcha_pipeline.sites.judging.page_text import Line, Rank
from captcha_pipeline.sites.post_plan import Plan

_NUMBER = re.compile(r"\d{1,9}")
_NUMBER_OF_TOTAL = re.compile(r"\d(?: ?/ ?| [^\W\d]{2,3} )\d")


def refuse_a_reopened_draft(page: Page, plan: Plan, target: Target) -> None:
    """For a job's first page. Raises Hold, since every job would meet the same draft."""
    if plan.unplaced and page_meets(target.next_step, page) and _is_a_later_step(page, plan, target):
        raise Hold(
            f"{page.where} opens at a later step, so the account seems to have an unfinished draft. Discard it in the "
            "portal, then resume. If this is the first step, choose for next_step something that it lacks",
            HoldCause.JOBS,
        )


def _is_a_later_step(page: Page, plan: Plan, target: Target) -> bool:
    """Meeting next_step is not enough: a first step may list the others, or be "Step 1" under the rule "Step"."""
    submission = plan.submission
    phrases = [rule.text for rule in alternatives(target.next_step) if rule.text]
    lines = [line for line in PageContent(page.document).lines if any(phrase in line.text for phrase in phrases)]
    shown = [line for line in lines if not line.is_hidden]
    if any(_is_the_title_of_a_step(line) and _first_number(line.text) == 1 for line in shown):
        return False
    marks = [_first_number(value) or 0 for name, value in FormShape.of(page, submission.form).step if "step" in name]
    is_only_hidden = bool(lines) and not shown
    takes_nothing = not (submission.fields or submission.uploads or is_only_hidden)
    return any(map(_is_the_title_of_a_step, shown)) or min(marks, default=0) > 1 or takes_nothing


def _is_the_title_of_a_step(line: Line) -> bool:
    return line.rank is Rank.HEADING or _NUMBER_OF_TOTAL.search(line.text) is not None


def _first_number(text: str) -> int | None:
    found = _NUMBER.search(text)
    return int(found[0]) if found else None
