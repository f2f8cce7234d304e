"""What a reply can mean, and whether a target's rules read it so. The judge of real posts decides that here too."""

from typing import Literal

from pydantic import ValidationError

from captcha_pipeline.config import Target
from captcha_pipeline.config.reply_rules import alternatives
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.sites.filing.kept_reply import KeptReply
from captcha_pipeline.sites.judging import Matches, judge
from captcha_pipeline.sites.judging.suggested_rules import RuleTable

Meaning = Literal["filed", "refused", "try_again", "next_step"]

MEANINGS: dict[Meaning, str] = {
    "filed": "Filed: the site has this job",
    "refused": "Refused: nothing is filed, and the job's data must be corrected",
    "try_again": "Try again: nothing is filed, as after a wrong CAPTCHA, and another attempt may work",
    "next_step": "Another step: nothing is filed yet, and the form goes on",
}
RULE_KEYS: dict[Meaning, str] = {
    "filed": "success",
    "refused": "invalid",
    "try_again": "failure",
    "next_step": "next_step",
}
_VERDICTS: dict[Meaning, Verdict] = {
    "filed": Verdict.ACCEPTED,
    "refused": Verdict.INVALID,
    "try_again": Verdict.REFUSED,
    "next_step": Verdict.NEXT_STEP,
}


def judged(reply: KeptReply, target: Target) -> PostResult:
    return judge([Matches.of(reply.conditions(target))])


def is_read_as(meaning: Meaning, reply: KeptReply, target: Target) -> bool:
    result = judged(reply, target)
    return result.verdict is _VERDICTS[meaning] and result.matched == RULE_KEYS[meaning]


def with_rule(target: Target, meaning: Meaning, rule: RuleTable) -> Target | None:
    """Beside the rules that it has. None if the settings would not take it."""
    key = RULE_KEYS[meaning]
    try:
        return Target.model_validate(dict(target) | {key: [*alternatives(getattr(target, key)), rule]})
    except ValidationError:
        return None
