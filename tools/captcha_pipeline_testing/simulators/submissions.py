"""What a call to in.php asks for, and the code with which the provider would refuse it."""

import re
from base64 import b64decode

from captcha_pipeline_testing.simulators.picture import job_id_in
from captcha_pipeline_testing.simulators.wire import Request

_TYPES = {"userrecaptcha": "recaptcha_v2", "turnstile": "turnstile", "hcaptcha": "hcaptcha", "base64": "image"}
_JOB_IN_SITEKEY = re.compile(r"--job-((?:[0-9a-f]{2})+)$")
_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")


def type_of(request: Request) -> str | None:
    if request.value("method") == "userrecaptcha" and request.value("version") == "v3":
        return "recaptcha_v3"
    return _TYPES.get(request.value("method"))


def image_of(request: Request) -> bytes | None:
    try:
        return b64decode(request.value("body"), validate=True) or None
    except ValueError:
        return None


def name_job(sitekey: str, job_id: str | None) -> str:
    """A site key by which the provider knows whose task it is."""
    return f"{sitekey}--job-{job_id.encode().hex()}" if job_id else sitekey


def without_job(sitekey: str) -> str:
    return _JOB_IN_SITEKEY.sub("", sitekey)


def job_id_of(request: Request) -> str | None:
    """The protocol knows no job. The simulated site names it in the site key and in the picture."""
    if image := image_of(request):
        return job_id_in(image)
    named = _JOB_IN_SITEKEY.search(request.value("googlekey") or request.value("sitekey"))
    return bytes.fromhex(named[1]).decode(errors="replace") if named else None


def flaw_in(request: Request) -> str | None:
    if request.type is None:
        return "ERROR_BAD_PARAMETERS"
    if request.type == "image":
        return _flaw_in_image(image_of(request))
    if not request.value("pageurl").startswith(("http://", "https://")):
        return "ERROR_PAGEURL"
    if request.type.startswith("recaptcha"):
        return None if request.value("googlekey") else "ERROR_GOOGLEKEY"
    return None if request.value("sitekey") else "ERROR_BAD_PARAMETERS"


def _flaw_in_image(image: bytes | None) -> str | None:
    if image is None:
        return "ERROR_UPLOAD"
    if len(image) < 100:
        return "ERROR_ZERO_CAPTCHA_FILESIZE"
    if len(image) > 100 * 1024:
        return "ERROR_TOO_BIG_CAPTCHA_FILESIZE"
    return None if image.startswith(_IMAGE_SIGNATURES) else "ERROR_IMAGE_TYPE_NOT_SUPPORTED"
