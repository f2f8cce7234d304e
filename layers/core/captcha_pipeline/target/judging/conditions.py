"""Whether a rule holds."""

from captcha_pipeline.config.rules import Rules, alternatives
from captcha_pipeline.target.forms.page import Page
from captcha_pipeline.target.html.reading import Reading


def page_meets(rules: Rules | None, page: Page) -> bool:
    """Whether a loaded page, taken by itself, shows what a rule looks for."""
    reading = Reading(page._html.encode(), "text/html; charset=utf-8")
    return any(
        (rule.text or rule.selector)
        and (not rule.text or reading.says(rule.text))
        and (not rule.selector or reading.text_at(rule.selector) is not None)
        for rule in alternatives(rules)
    )
