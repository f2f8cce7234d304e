"""From what a target answered to what became of the post. docs/reference/judging.md has the rules."""

from captcha_pipeline.target.judging.conditions import page_meets
from captcha_pipeline.target.judging.verdicts import Answer, judge

__all__ = ["Answer", "judge", "page_meets"]
