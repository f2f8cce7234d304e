"""A Django site behind django-recaptcha and django-turnstile. Arguments: PORT SITEVERIFY_URL STORE_FILE"""

import json
import sys
from pathlib import Path
from urllib.request import Request
from wsgiref.simple_server import make_server

import django
from django import forms
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template import RequestContext, Template
from django.urls import path

PAGE = """<!doctype html><title>Register a supplier</title>
<header><form action="/search/"><input name="q"></form></header>
<h1>Register a supplier</h1><form method="post">{% csrf_token %}{{ form }}<button>Register</button></form>"""

urlpatterns = []


def stay_on_loopback(event, arguments):
    host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0] if event == "socket.connect" else None
    if host not in (None, "127.0.0.1"):
        raise PermissionError(f"refused to reach {host}")


class Supplier(forms.Form):
    company = forms.CharField(label="Company name")
    email = forms.EmailField(label="E-mail")
    country = forms.ChoiceField(choices={"NZ": "New Zealand", "NO": "Norway"}, widget=forms.RadioSelect)
    terms = forms.BooleanField(label="I accept the terms")


def register(request, captcha, store):
    form = Supplier(request.POST or None, prefix="supplier")
    form.fields["captcha"] = captcha()
    if not form.is_valid():
        return HttpResponse(Template(PAGE).render(RequestContext(request, {"form": form})))
    with store.open("a") as file:
        print(json.dumps({name: form.cleaned_data[name] for name in Supplier.base_fields}), file=file)
    return redirect("/thanks/")


def main(port, siteverify, store):
    sys.addaudithook(stay_on_loopback)
    settings.configure(
        SECRET_KEY="for this test alone",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=["django_recaptcha", "turnstile"],
        MIDDLEWARE=["django.middleware.csrf.CsrfViewMiddleware"],
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
        RECAPTCHA_PUBLIC_KEY="django-site-key",
        RECAPTCHA_PRIVATE_KEY="secret",
        TURNSTILE_VERIFY_URL=siteverify,
    )
    django.setup()
    from django_recaptcha import client, fields, widgets  # late: these read the settings
    from turnstile.fields import TurnstileField

    client.Request = lambda url, **request: Request(siteverify, **request)  # its own setting allows only https
    captchas = {
        "v3": lambda: fields.ReCaptchaField(widget=widgets.ReCaptchaV3(action="register", required_score=0.5)),
        "v2": fields.ReCaptchaField,
        "turnstile": lambda: TurnstileField(action="register"),
    }
    urlpatterns.append(path("thanks/", lambda request: HttpResponse("<h1>Thank you for registering</h1>")))
    urlpatterns.extend(
        path(f"{name}/", register, {"captcha": captcha, "store": Path(store)}) for name, captcha in captchas.items()
    )
    make_server("127.0.0.1", int(port), get_wsgi_application()).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
