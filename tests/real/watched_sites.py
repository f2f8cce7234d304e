"""Six forms on Django and six on Flask-WTF, in a process of their own. Both verify tokens at the given siteverify.

A form is broken by writing a word to the file of its name in the given folder: `500`, `maintenance`, `secret` (the
CAPTCHA's secret is lost in a deploy), `field` (a new required one) or `mail` (it crashes after validating).
Submissions that pass and do not come from the check's address are added to the file `tickets`.
"""

import json
import logging
import sys
import threading
from pathlib import Path

import django
import flask
import flask_wtf
import requests
import wtforms
from django import forms, http, template, urls
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from werkzeug.serving import make_server

SITEVERIFY, FOLDER = sys.argv[1], Path(sys.argv[2])
DJANGO_PAGE = """<!doctype html><title>Contact</title><form method=post>{% csrf_token %}{{ form.as_div }}
<div class=cf-turnstile data-sitekey=0x4AAAAAAADjangoSiteKey></div><button>Send</button></form>"""
FLASK_PAGE = """<!doctype html><title>Contact</title>
{% for message in get_flashed_messages() %}<p role=status>{{ message }}</p>{% endfor %}
<form method=post>{% for field in form %}{{ field.label }}{{ field() }}
{% for error in field.errors %}<p class=field-error>{{ error }}</p>{% endfor %}{% endfor %}</form>"""
OUTAGES = {"500": ("Server Error", 500, {}), "maintenance": ("Back soon", 503, {"Retry-After": "3"})}


def fault(name):
    return (FOLDER / name).read_text().strip() if (FOLDER / name).exists() else ""


def accept(name, email):
    if fault(name) == "mail":
        raise ConnectionRefusedError
    if email != "form-check@example.test":
        with (FOLDER / "tickets").open("a") as tickets:
            print(name, file=tickets)


class DjangoContact(forms.Form):
    name = forms.CharField()
    email = forms.EmailField()
    message = forms.CharField(widget=forms.Textarea)

    def clean(self):
        answer = {"secret": self.secret, "response": self.data.get("cf-turnstile-response")}
        if not requests.post(SITEVERIFY, answer, timeout=10).json()["success"]:
            raise forms.ValidationError("We could not verify that you are human.")


def django_contact(request, name):
    if outage := OUTAGES.get(fault(name)):
        return http.HttpResponse(outage[0], status=outage[1], headers=outage[2])
    form = DjangoContact(request.POST or None)
    form.secret = "" if fault(name) == "secret" else "secret"
    if fault(name) == "field":
        form.fields["phone"] = forms.CharField()
    if form.is_valid():
        accept(name, form.cleaned_data["email"])
        return http.HttpResponseRedirect("/thanks/")
    return http.HttpResponse(template.Template(DJANGO_PAGE).render(template.RequestContext(request, {"form": form})))


urlpatterns = [
    urls.path("thanks/", lambda request: http.HttpResponse("Thank you.")),
    urls.path("<name>/", django_contact),
]


def django_app():
    settings.configure(
        SECRET_KEY="test",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF="__main__",
        MIDDLEWARE=["django.middleware.csrf.CsrfViewMiddleware"],
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    )
    django.setup()
    return get_wsgi_application()


class FlaskContact(flask_wtf.FlaskForm):
    name = wtforms.StringField(validators=[wtforms.validators.DataRequired()])
    email = wtforms.EmailField(validators=[wtforms.validators.DataRequired()])
    message = wtforms.TextAreaField()
    recaptcha = flask_wtf.RecaptchaField()


class LongerFlaskContact(FlaskContact):
    phone = wtforms.StringField(validators=[wtforms.validators.DataRequired()])


def flask_app():
    app = flask.Flask(__name__)
    app.config.update(SECRET_KEY="test", RECAPTCHA_PUBLIC_KEY="FlaskSiteKey", RECAPTCHA_VERIFY_SERVER=SITEVERIFY)
    flask_wtf.CSRFProtect(app)

    @app.route("/<name>/", methods=["GET", "POST"])
    def contact(name):
        if outage := OUTAGES.get(fault(name)):
            return outage
        app.config["RECAPTCHA_PRIVATE_KEY"] = "" if fault(name) == "secret" else "secret"  # one request at a time
        form = LongerFlaskContact() if fault(name) == "field" else FlaskContact()
        if form.validate_on_submit():
            accept(name, form.email.data)
            flask.flash("We've got it")
            return flask.redirect(flask.request.path)
        return flask.render_template_string(FLASK_PAGE, form=form)

    return app


if __name__ == "__main__":
    logging.disable()
    servers = {"django": make_server("127.0.0.1", 0, django_app()), "flask": make_server("127.0.0.1", 0, flask_app())}
    for server in servers.values():
        threading.Thread(target=server.serve_forever).start()
    print(json.dumps({name: f"http://127.0.0.1:{server.port}" for name, server in servers.items()}), flush=True)
    threading.Event().wait()
