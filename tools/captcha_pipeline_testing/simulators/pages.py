"""The simulated site's HTML."""

from dataclasses import dataclass

from captcha_pipeline_testing.simulators.submissions import name_job


@dataclass(frozen=True)
class Form:
    type: str
    token_field: str
    sitekey: str | None
    widget: str
    invisible: bool = False
    action: str | None = None

    def sitekey_for(self, job_id: str | None) -> str | None:
        return self.sitekey and name_job(self.sitekey, job_id)


FORMS = {  # by the last part of the page's path
    "recaptcha_v2": Form(
        "recaptcha_v2",
        "g-recaptcha-response",
        "simulated-v2-site-key",
        '<div class="g-recaptcha" data-sitekey="{sitekey}"></div>',
    ),
    "recaptcha_v2_invisible": Form(
        "recaptcha_v2",
        "g-recaptcha-response",
        "simulated-invisible-site-key",
        '<div class="g-recaptcha" data-sitekey="{sitekey}" data-size="invisible"></div>',
        invisible=True,
    ),
    "recaptcha_v3": Form(
        "recaptcha_v3",
        "g-recaptcha-response",
        "simulated-v3-site-key",
        '<script src="/recaptcha/api.js?render={sitekey}"></script>'
        '<button class="g-recaptcha" data-sitekey="{sitekey}" data-action="{action}">Send</button>',
        action="contact",
    ),
    "turnstile": Form(
        "turnstile",
        "cf-turnstile-response",
        "simulated-turnstile-site-key",
        '<div class="cf-turnstile" data-sitekey="{sitekey}"></div>',
    ),
    "hcaptcha": Form(
        "hcaptcha",
        "h-captcha-response",
        "simulated-hcaptcha-site-key",
        '<div class="h-captcha" data-sitekey="{sitekey}"></div>',
    ),
    "image": Form(
        "image",
        "captcha_answer",
        None,
        '<img id="captcha" src="/captcha.png" alt="CAPTCHA"><input name="captcha_answer">',
    ),
}


def form_page(form: Form, path: str, csrf_token: str, job_id: str | None = None, more_controls: str = "") -> str:
    encoding = ' enctype="multipart/form-data"' if 'type="file"' in more_controls else ""
    return _page(f"""<form id="contact" method="post" action="{path}"{encoding}>
<input type="hidden" name="csrf_token" value="{csrf_token}">
<label>Name <input name="name"></label>
<label>Email <input type="email" name="email"></label>
<label>Topic <select name="topic"><option selected>general</option><option>billing</option></select></label>
<label>Message <textarea name="message"></textarea></label>
<label><input type="checkbox" name="newsletter" value="yes"> Newsletter</label>{more_controls}
{form.widget.format(sitekey=form.sitekey_for(job_id), action=form.action)}
<button>Send</button>
</form>""")


def refusal_page(reason: str) -> str:
    return _page(f'<ul class="errorlist"><li>{reason}</li></ul>')


def thanks_page(reference: str) -> str:
    return _page(f'<h1>Thank you</h1><p>Your reference is <span id="reference">{reference}</span>.</p>')


def _page(content: str) -> str:
    return (
        f'<!doctype html>\n<html lang="en"><head><title>Simulated site</title></head><body>\n{content}\n</body></html>'
    )
