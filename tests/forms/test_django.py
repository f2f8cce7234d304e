"""Against real Django over HTTPS, where its CSRF middleware also checks Origin."""

import ssl

import django
import pytest
import trustme
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from werkzeug.serving import make_server

from captcha_pipeline.model.failures import Transient
from captcha_pipeline.model.verdict import Verdict
from tests.forms.site import running, soon, visit_to

FIELDS = {"email": "zoe@example.test", "topics": ["a", "b"], "agree": True}
RULES = {"success": {"redirect": "/thanks/"}, "failure": {"text": "errorlist"}, "receipt": "#reference"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("django")
    settings.configure(
        SECRET_KEY="test",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF="tests.forms.django_app",
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "captcha"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "db.sqlite3"}},
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
        CSRF_COOKIE_SECURE=True,
        LOGGING_CONFIG=None,
        TIME_ZONE=None,  # or Django sets the zone of the whole test process
    )
    django.setup()
    call_command("migrate", "captcha", verbosity=0)
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with running(make_server("127.0.0.1", 0, get_wsgi_application(), ssl_context=context)) as https:
        yield f"https://127.0.0.1:{https.port}", str(folder / "ca.pem")


@pytest.fixture
def saved(server):
    from tests.forms import django_app

    django_app.saved.clear()
    return django_app.saved


@pytest.fixture
def submit(server, monkeypatch):
    from captcha.models import CaptchaStore

    origin, authority = server
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", authority)

    def submit(path="/contact/", fields=FIELDS, answer=None, rules=RULES):
        job = {"type": "image", "image_selector": "img.captcha", "token_field": "captcha_1", "fields": fields}
        visit = visit_to(origin + path, origins=[origin], rules=rules, **job)
        assert visit.open(soon()).image.startswith(b"\x89PNG")
        return visit.post(answer or CaptchaStore.objects.latest("id").response, soon())

    return submit


def test_django_accepts_the_form_with_its_defaults(submit, saved):
    result = submit()
    assert (result.verdict, result.http_status, result.receipt) == (Verdict.ACCEPTED, 302, "1")
    assert saved == [{**FIELDS, "message": "Hello", "urgency": "high"}]


@pytest.mark.parametrize("mistake", [{"answer": "wrong"}, {"fields": {**FIELDS, "email": "x", "message": "Thank you"}}])
def test_a_form_that_django_shows_again_was_refused(submit, saved, mistake):
    result = submit(**mistake, rules={**RULES, "strict": False, "success": {"text": "Thank you"}})
    assert (result.verdict, result.http_status, result.matched, saved) == (Verdict.REFUSED, 200, "failure", [])


def test_djangos_csrf_check_is_in_force(submit, saved):
    result = submit(fields={**FIELDS, "csrfmiddlewaretoken": None})
    assert (result.verdict, result.http_status, saved) == (Verdict.UNCONFIRMED, 403, [])


@pytest.mark.parametrize("success", [{"redirect": "/thanks/"}, {"text": "Thank you"}, {"status": [200, 302]}])
def test_djangos_redirect_to_its_login_page_is_no_success(server, submit, saved, success):
    result = submit("/members/", rules={"success": success})
    assert (result.verdict, result.final_url, saved) == (Verdict.UNCONFIRMED, f"{server[0]}/accounts/login/", [])


def test_a_certificate_from_an_unknown_authority_is_a_page_error(server, monkeypatch):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    with pytest.raises(Transient, match="CERTIFICATE_VERIFY_FAILED"):
        visit_to(f"{server[0]}/contact/", origins=[server[0]]).open(soon())
