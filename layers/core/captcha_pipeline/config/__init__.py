"""pipeline.toml."""

from captcha_pipeline.config.aws import AwsSettings
from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.config.loading import ConfigError, load_settings, settings_path
from captcha_pipeline.config.reply_rules import Rule
from captcha_pipeline.config.secret_urls import IN_A_SECRET, URL_KEYS, parse_url_of_a_stack
from captcha_pipeline.config.settings import MAX_RECEIVES, Settings
from captcha_pipeline.config.targets import Target

__all__ = [
    "IN_A_SECRET",
    "MAX_RECEIVES",
    "URL_KEYS",
    "AwsSettings",
    "Check",
    "ConfigError",
    "Rule",
    "Settings",
    "Target",
    "load_settings",
    "parse_url_of_a_stack",
    "settings_path",
]
