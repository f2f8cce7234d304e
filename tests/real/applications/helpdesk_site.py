"""django-helpdesk's public form, behind its sign-in and django-recaptcha. It runs in an environment of its own.

Arguments: FOLDER serve PORT USER PASSWORD SITEVERIFY_URL, or FOLDER dump.
"""

import json
import sys
from hashlib import sha256
from pathlib import Path
from urllib.request import Request
from wsgiref.simple_server import make_server

import django
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.urls import include, path

CONTRIB = ("admin", "auth", "contenttypes", "sessions", "sites", "messages", "staticfiles", "humanize")

urlpatterns = []


def stay_on_loopback(event, arguments):
    host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0] if event == "socket.connect" else None
    if host not in (None, "127.0.0.1"):
        raise PermissionError(f"refused to reach {host}")


def configure(folder):
    sys.addaudithook(stay_on_loopback)
    Path(folder).mkdir(exist_ok=True)
    processors = [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    ]
    settings.configure(
        SECRET_KEY="for this test alone",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        SITE_ID=1,
        STATIC_URL="/static/",
        MEDIA_ROOT=f"{folder}/media",
        LOGIN_URL="helpdesk:login",
        LOGIN_REDIRECT_URL="helpdesk:home",
        EMAIL_BACKEND="django.core.mail.backends.dummy.EmailBackend",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/helpdesk.sqlite"}},
        INSTALLED_APPS=[
            *(f"django.contrib.{app}" for app in CONTRIB),
            "rest_framework",
            "helpdesk",
            "django_recaptcha",
        ],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
        HELPDESK_TEAMS_MODE_ENABLED=False,
        HELPDESK_ENABLE_ATTACHMENTS=True,
        HELPDESK_REDIRECT_TO_LOGIN_BY_DEFAULT=True,
        HELPDESK_PUBLIC_TICKET_FORM_CLASS=f"{__name__}.GuardedForm",
        RECAPTCHA_PUBLIC_KEY="helpdesk-site-key",
        RECAPTCHA_PRIVATE_KEY="secret",
    )
    django.setup()


def serve(port, user, password, siteverify):
    from django.contrib import admin  # late: these read the settings
    from django.contrib.auth.models import User
    from django_recaptcha import client, fields
    from helpdesk.forms import PublicTicketForm
    from helpdesk.models import Queue

    global GuardedForm

    class GuardedForm(PublicTicketForm):
        captcha = fields.ReCaptchaField()

    client.Request = lambda url, **request: Request(siteverify, **request)  # its own setting allows only https
    urlpatterns.extend([path("admin/", admin.site.urls), path("", include("helpdesk.urls"))])
    call_command("migrate", verbosity=0)
    User.objects.create_user(user, "filings@acme.example.test", password)
    for title in ("Invoices", "Returns"):
        Queue.objects.create(title=title, slug=title.lower(), allow_public_submission=True)
    make_server("127.0.0.1", int(port), get_wsgi_application()).serve_forever()


def dump():
    from helpdesk.models import Ticket

    for ticket in Ticket.objects.order_by("id"):
        [opening] = ticket.followup_set.all()
        stored = {
            "reference": ticket.ticket_for_url,
            "account": opening.user.username,
            "values": {
                "queue": str(ticket.queue_id),
                "title": ticket.title,
                "body": ticket.description,
                "priority": str(ticket.priority),
                "submitter_email": ticket.submitter_email,
            },
            "files": [
                [one.filename, sha256(one.file.read()).hexdigest()] for one in opening.followupattachment_set.all()
            ],
            "secret": ticket.secret_key,
        }
        print(json.dumps(stored))


if __name__ == "__main__":
    configure(sys.argv[1])
    {"serve": serve, "dump": dump}[sys.argv[2]](*sys.argv[3:])
