"""A Django portal: its own sign-in view, a django-formtools wizard that takes a file, and django-recaptcha.

Run as `python -m tests.real.wizard_site PORT FOLDER SITEVERIFY_URL`. It records what it sees in FOLDER/seen.jsonl.
"""

import json
import sys
from hashlib import sha256
from pathlib import Path
from urllib.request import Request

import django
from django.conf import settings

from tests.real.portal_trial import PASSWORD, USER

PORT, FOLDER, SITEVERIFY = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
TEMPLATES = {
    "base.html": """<!doctype html>{% if user.is_authenticated %}<form id="logout" method="post" action="/logout/">
        {% csrf_token %}<button>Sign out</button></form>{% endif %}{% block main %}{% endblock %}""",
    "registration/login.html": """{% extends "base.html" %}{% block main %}
        <form method="post">{% csrf_token %}{{ form }}<button>Sign in</button></form>{% endblock %}""",
    # The body is formtools' own template, whose first buttons lead back.
    "wizard.html": """{% extends "base.html" %}{% block main %}
        <p>Step {{ wizard.steps.step1 }} of {{ wizard.steps.count }}</p>
        <form method="post" enctype="multipart/form-data">{% include "formtools/wizard/wizard_form.html" %}</form>
        {% endblock %}""",
    "text.html": """{% extends "base.html" %}{% block main %}<p>{{ text }} <b id="receipt">{{ receipt }}</b></p>
        {% endblock %}""",
}
LOADERS = [("django.template.loaders.locmem.Loader", TEMPLATES), "django.template.loaders.app_directories.Loader"]

settings.configure(
    SECRET_KEY="trial",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=[
        *(f"django.contrib.{name}" for name in ("auth", "contenttypes", "sessions")),
        "formtools",
        "django_recaptcha",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": FOLDER / "db.sqlite3",
            "OPTIONS": {"timeout": 30, "transaction_mode": "IMMEDIATE"},
        }
    },
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {"loaders": LOADERS, "context_processors": ["django.contrib.auth.context_processors.auth"]},
        }
    ],
    LOGIN_REDIRECT_URL="/",
    RECAPTCHA_PUBLIC_KEY="wizard-site-key",
    RECAPTCHA_PRIVATE_KEY="wizard-secret",
    RECAPTCHA_DOMAIN="127.0.0.1",
)
django.setup()

# Django's models cannot be imported before its setup.
# ruff: noqa: E402
from django import forms
from django.contrib.auth import signals
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.files.storage import FileSystemStorage
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.shortcuts import redirect, render
from django.urls import path
from django_recaptcha import client
from django_recaptcha.fields import ReCaptchaField
from formtools.wizard.views import SessionWizardView
from werkzeug.serving import make_server

client.Request = lambda url, **options: Request(SITEVERIFY, **options)
references = []


def record(**event):
    with (FOLDER / "seen.jsonl").open("a") as seen:
        seen.write(json.dumps(event) + "\n")


class Company(forms.Form):
    reference = forms.CharField(label="Your reference")
    quarter = forms.ChoiceField(choices=[("q1", "First quarter"), ("q2", "Second quarter")])


class Report(forms.Form):
    report = forms.FileField(widget=forms.FileInput({"accept": ".pdf"}))
    employees = forms.IntegerField()


class Review(forms.Form):
    agree = forms.BooleanField(label="This is correct")
    captcha = ReCaptchaField()


class Filing(SessionWizardView):
    form_list = (("company", Company), ("report", Report), ("review", Review))
    file_storage = FileSystemStorage(FOLDER / "drafts")
    template_name = "wizard.html"

    def get_form(self, step=None, data=None, files=None):
        form = super().get_form(step, data, files)
        if step == "review" and data:  # formtools validates each step again at the end, and a token passes only once
            del form.fields["captcha"]
        return form

    def done(self, form_list, **_):
        data = self.get_all_cleaned_data()
        report = data.pop("report")
        digest = sha256(report.read()).hexdigest()
        record(event="filed", user=self.request.user.username, name=report.name, sha256=digest, **data)
        references.append(data["reference"])
        return redirect(f"/thanks/{len(references)}/")


@login_required
def text(request, **context):
    return render(request, "text.html", context)


urlpatterns = [
    path("", text, {"text": "Welcome"}),
    path("accounts/login/", LoginView.as_view()),
    path("filing/", login_required(Filing.as_view())),
    path("thanks/<int:receipt>/", text, {"text": "Filed as number"}),
]

signals.user_logged_in.connect(lambda **_: record(event="signed in"), weak=False)
signals.user_login_failed.connect(lambda **_: record(event="refused"), weak=False)
call_command("migrate", verbosity=0)
User.objects.create_user(USER, password=PASSWORD)
make_server("127.0.0.1", PORT, get_wsgi_application(), threaded=True).serve_forever()
