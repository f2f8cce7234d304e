"""The CAPTCHA types, and what differs between them."""

from dataclasses import dataclass, field
from enum import StrEnum
from math import inf


class CaptchaType(StrEnum):
    RECAPTCHA_V2 = "recaptcha_v2"
    RECAPTCHA_V3 = "recaptcha_v3"
    TURNSTILE = "turnstile"
    IMAGE = "image"
    HCAPTCHA = "hcaptcha"
    NONE = "none"  # the form has no CAPTCHA, or its owner has exempted the account


@dataclass(frozen=True)
class Traits:
    method: str  # in.php's name for the type
    sitekey_parameter: str | None
    first_wait: float
    token_field: str | None
    token_life: float


TRAITS = {
    CaptchaType.RECAPTCHA_V2: Traits("userrecaptcha", "googlekey", 15, "g-recaptcha-response", 120),
    CaptchaType.RECAPTCHA_V3: Traits("userrecaptcha", "googlekey", 10, "g-recaptcha-response", 120),
    CaptchaType.TURNSTILE: Traits("turnstile", "sitekey", 10, "cf-turnstile-response", 300),
    CaptchaType.IMAGE: Traits("base64", None, 1, None, inf),
    CaptchaType.HCAPTCHA: Traits("hcaptcha", "sitekey", 15, "h-captcha-response", 120),
    CaptchaType.NONE: Traits("", None, 0, None, inf),
}


@dataclass(frozen=True)
class Challenge:
    """What the provider needs to know to solve one page's CAPTCHA."""

    type: CaptchaType
    pageurl: str = field(default="", repr=False)
    sitekey: str | None = None
    invisible: bool = False
    action: str | None = None
    image: bytes | None = field(default=None, repr=False)
