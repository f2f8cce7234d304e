"""What a call to in.php asks for, and the code with which the provider would refuse it."""

from base64 import b64decode
from urllib.parse import parse_qs

from captcha_pipeline_testing.simulators.picture import job_id_in
from captcha_pipeline_testing.simulators.wire import Request

_TYPES = {"userrecaptcha": "recaptcha_v2", "turnstile": "turnstile", "hcaptcha": "hcaptcha", "base64": "image"}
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


def job_id_of(request: Request) -> str | None:
    """The protocol knows no job. The simulated site names it in the page's address and in the picture."""
    if image := image_of(request):
        return job_id_in(image)
    return parse_qs(request.value("pageurl").partition("?")[2]).get("job", [None])[-1]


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
