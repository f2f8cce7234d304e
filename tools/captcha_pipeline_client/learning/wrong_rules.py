"""After a wrong answer, and once its job is put right: the rules that read the reply as something else."""

from pathlib import Path
from typing import Any

from captcha_pipeline.config import Target
from captcha_pipeline.config.reply_rules import alternatives
from captcha_pipeline.sites.filing.kept_reply import KeptReply
from captcha_pipeline_client.learning.meanings import RULE_KEYS, Meaning, is_read_as
from captcha_pipeline_client.settings_file import written_value

WrongRules = dict[str, set[int]]  # by key, their places among its rules


def wrong_rules(reply: KeptReply, target: Target, meaning: Meaning) -> WrongRules:
    """Only on the question whether the site has the job. A broad `failure` rule may well stand beside an `invalid`."""
    bare = target.model_copy(update=dict.fromkeys(RULE_KEYS.values()))
    found = {
        key: {
            place
            for place, rule in enumerate(alternatives(getattr(target, key)))
            if is_read_as(other, reply, bare.model_copy(update={key: rule}))
        }
        for other, key in RULE_KEYS.items()
        if (other == "filed") != (meaning == "filed")
    }
    return {key: places for key, places in found.items() if places}


def without(target: Target, wrong: WrongRules) -> Target:
    kept = {key: _split(list(alternatives(getattr(target, key))), places)[0] for key, places in wrong.items()}
    return target.model_copy(update=kept)


def as_written(config: Path, name: str, wrong: WrongRules) -> dict[str, tuple[Any, Any]]:
    """By key, what stays in the settings and what goes."""
    written = {key: written_value(config, ("targets", name), key) for key in wrong}
    return {key: _split(one if isinstance(one, list) else [one], wrong[key]) for key, one in written.items()}


def _split(rules: list[Any], places: set[int]) -> tuple[Any, Any]:
    kept, dropped = ([rule for at, rule in enumerate(rules) if (at in places) is goes] for goes in (False, True))
    return _as_a_value(kept), _as_a_value(dropped)


def _as_a_value(rules: list[Any]) -> Any:
    return rules[0] if len(rules) == 1 else rules or None
