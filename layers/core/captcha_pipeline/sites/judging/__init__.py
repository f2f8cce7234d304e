"""From what a target answered to what became of the post. docs/reference/judging.md has the rules."""

from captcha_pipeline.sites.judging.answer import Answer, Baseline
from captcha_pipeline.sites.judging.conditions import Conditions, page_meets
from captcha_pipeline.sites.judging.verdicts import Matches, judge

__all__ = ["Answer", "Baseline", "Conditions", "Matches", "judge", "page_meets"]
