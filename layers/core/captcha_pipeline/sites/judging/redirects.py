"""Whether a post's redirects led on, or back to the form or a sign-in, as those of a refused post do."""

import re

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.sites.judging.answer import Answer, Baseline, leads_to, parameters

_SIGN_IN_ADDRESS = re.compile(r"(?<![a-z])(?:log.?[io]n|sign.?[io]n|sso|saml|o?auth)", re.IGNORECASE)
_OPTIONAL_END = re.compile(r"(?:/(?:index|default))?(?:\.(?:php|aspx?|s?html?|jsp|do|cfm|cgi))?/?$")
_ERROR = re.compile(r"err(?:ors?|eur|ore)?|fehler|fail(?:ed|ure)?|invalid|(?:access)?denied|aspxerrorpath")
_REFUSAL = re.compile(
    r"closed|rejected|refused|declined|expired|blocked|forbidden|unavailable|maintenance|sorry|cancell?ed|duplicate"
    r"|sold.?out|not.?found"
)
# What may follow a prefix inside a name: a record's number, a file's extension, or the rest of a word of thanks.
_RECORD_OR_EXTENSION = re.compile(r"[-_.]?[a-z]*\d.*|\.[a-z]+")
_CONFIRMATION = re.compile(r"thank(?:s|.?you)|success(?:ful)?|confirm(?:ed|ation)|completed|submitted|received")
_OUTCOME_NAMES = ("status", "result", "state", "msg", "message")


def way_back(answer: Answer, baseline: Baseline, target: Target) -> str:
    """The page that they led back to, in words; "" if they led on."""
    if not answer.redirects:
        return ""
    if any(_is_same_page(url, form) for url in answer.redirects for form in baseline.addresses):
        return "the form's own page"
    if target.sign_in and any(leads_to(url, Url.parse(target.sign_in.pageurl)) for url in answer.redirects):
        return "the sign-in page"
    if _ends_at_a_sign_in(answer, baseline):
        return "a sign-in page"
    if target.sign_in and not target.allows(answer.final_url):
        return "another site, which may be this one's sign-in"
    return ""


def ends_signed_out(answer: Answer, baseline: Baseline, target: Target) -> bool:
    """Only for a target with an account. Elsewhere a good post, such as a registration, may lead to a sign-in."""
    return bool(target.sign_in and answer.content) and _ends_at_a_sign_in(answer, baseline)


def names_an_error(url: Url) -> bool:
    """As /orders/error, ?error=stock and ?status=failed do. A record's slug, such as /7-printer-error, does not."""
    pairs = [(name.lower(), value.lower()) for name, value in parameters(url)]
    words = [_page_of(url).rpartition("/")[2], *(value for name, value in pairs if name in _OUTCOME_NAMES)]
    words += (name for name, value in pairs if value not in ("", "0", "false", "no", "none"))
    return any(map(_ERROR.fullmatch, [*words, url.query]))


def is_another_page(prefix: str, url: Url) -> bool:
    """Whether an address only starts like the prefix, as /orders-closed and /orders/closed do with /orders."""
    prefix, path = prefix.lower(), path_of(url).lower()
    rest = path.removeprefix(prefix)
    if _REFUSAL.fullmatch(_OPTIONAL_END.sub("", rest, count=1).rpartition("/")[2]):
        return True
    rest_of_name = rest.partition("/")[0] if prefix[-1].isalnum() else ""
    name = _OPTIONAL_END.sub("", prefix + rest_of_name, count=1).rpartition("/")[2]
    return bool(rest_of_name) and not (_RECORD_OR_EXTENSION.fullmatch(rest_of_name) or _CONFIRMATION.fullmatch(name))


def path_of(url: Url) -> str:
    return url.public.removeprefix(url.origin)


def _is_same_page(url: Url, form: Url) -> bool:
    """The way back may lose the form's query. Where it has one of its own, that may choose another page."""
    if _page_of(url) != _page_of(form):
        return False
    return set(parameters(form)) <= set(parameters(url)) or not (url.query and _is_a_dispatcher(form))


def _page_of(url: Url) -> str:
    """Servers give one page under /Apply.aspx and /apply, or under /apply/ and /apply/index.php."""
    return url.origin + _OPTIONAL_END.sub("", path_of(url).lower(), count=1)


def _is_a_dispatcher(url: Url) -> bool:
    return path_of(url) == "/" or path_of(url).endswith((".php", ".cgi"))


def _ends_at_a_sign_in(answer: Answer, baseline: Baseline) -> bool:
    """Some sites have a password box on every page, and some pages did not load. The address must then tell."""
    if answer.content and not answer.content.has_password_box:
        return False
    is_a_new_box = answer.content is not None and not any(blank.has_password_box for blank in baseline.contents)
    return is_a_new_box or _SIGN_IN_ADDRESS.search(answer.final_url.public) is not None
