"""pipeline.toml."""

from captcha_pipeline.config.aws import AwsSettings
from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.config.loading import ConfigError, load_settings, settings_path
from captcha_pipeline.config.reply_rules import Rule
from captcha_pipeline.config.secret_urls import needs_apprise
from captcha_pipeline.config.settings import MAX_RECEIVES, Settings
from captcha_pipeline.config.targets import Target

__all__ = [
    "MAX_RECEIVES",
    "AwsSettings",
    "Check",
    "ConfigError",
    "Rule",
    "Settings",
    "Target",
    "load_settings",
    "needs_apprise",
    "settings_path",
]
