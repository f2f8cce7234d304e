"""The rules that a reply can teach: those that the judge of real posts takes as proof of what a person says."""

from collections.abc import Sequence
from itertools import islice

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Rule, Target
from captcha_pipeline.sites.filing.kept_reply import KeptReply
from captcha_pipeline.sites.judging import Conditions, page_meets
from captcha_pipeline.sites.judging import suggested_rules as suggested
from captcha_pipeline.sites.judging.suggested_rules import RuleTable
from captcha_pipeline_client.learning.meanings import Meaning, is_read_as, judged, with_rule
from captcha_pipeline_client.learning.rule_candidates import candidates, how_it_came, varies

MOST_CHOICES = 4


def rule_choices(reply: KeptReply, target: Target, meaning: Meaning, varying: Sequence[str] = ()) -> list[RuleTable]:
    """`varying` is what else changes from job to job, such as the reference."""
    conditions = reply.conditions(target)
    if _asks_for_a_sign_in(conditions):
        return []
    tried = islice(candidates(conditions, meaning, varying), 10 * MOST_CHOICES)
    distinct = {repr(rule): rule for rule in tried}.values()
    return list(islice((rule for rule in distinct if not _flaw(rule, reply, target, meaning)), MOST_CHOICES))


def rule_for_words(reply: KeptReply, target: Target, meaning: Meaning, words: str, varying: Sequence[str]) -> RuleTable:
    """For words that a person chose. Raises UserError."""
    conditions, words = reply.conditions(target), " ".join(words.split())
    rule = {"text": words} | how_it_came(conditions, meaning, varying)
    content = conditions.answer.content
    if _asks_for_a_sign_in(conditions):
        flaw = "the reply is the sign-in page, which a site may show whether or not it has the post"
    elif meaning == "filed" and not _flaw(suggested.MARKED_INVALID, reply, target, "refused"):
        flaw = "the form came back with a field marked as invalid, so the site has refused the job"
    elif not (words and content and content.says(words)):
        flaw = "the reply does not have them. Copy them as the site spells them"
    elif varies(words, conditions, meaning, varying):
        flaw = "they hold a number, a date or a value of this job, which the next reply will not have"
    else:
        flaw = _flaw(rule, reply, target, meaning)
    if flaw:
        raise UserError(f'"{printable(words)}" cannot be the rule: {flaw}.')
    return rule


def in_words(rule: RuleTable) -> str:
    parts = {
        "text": 'the reply says "{}"',
        "selector": "the reply has a new {} element",
        "redirect": "the post leads to {}",
        "json": "its JSON has {}",
        "query": "the address has {}",
        "status": "the status is {}",
    }
    if rule.get("selector") == suggested.MARKED_INVALID["selector"]:
        parts["selector"] = "the form comes back with a field marked as invalid"
    texts = {key: _pairs(value) if isinstance(value, dict) else value for key, value in rule.items()}
    return "When " + ", and ".join(parts[key].format(text) for key, text in texts.items())


def _pairs(table: RuleTable) -> str:
    return ", ".join(name if value == "" else f"{name} = {value}" for name, value in table.items())


def _flaw(rule: RuleTable, reply: KeptReply, target: Target, meaning: Meaning) -> str:
    if not (taught := with_rule(target, meaning, rule)):
        return "the target's settings would not take it"
    if any(page_meets(Rule.model_validate(rule), page) for page in reply.conditions(target).baseline.pages):
        return "the form's page has that before anything is posted"
    return "" if is_read_as(meaning, reply, taught) else f"even with it, {judged(reply, taught).detail}"


def _asks_for_a_sign_in(conditions: Conditions) -> bool:
    content, blanks = conditions.answer.content, conditions.baseline.contents
    is_new = content and content.has_password_box and not any(blank.has_password_box for blank in blanks)
    return conditions.was_sent_to_sign_in or bool(is_new and conditions.target.sign_in)
