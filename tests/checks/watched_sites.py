"""Any number of forms on Django and on Flask-WTF, in a process of their own. The files of a folder steer them.

`siteverify` holds the address at which both verify tokens, and `robots` their robots.txt. A form is broken by writing a
word to the file of its name: `500`, `secret` (the CAPTCHA's secret is lost in a deploy), `field` (a new required one),
`mail` (it crashes after validating), `forgetful` (it stores nothing), `trusting` (it takes any token) or `slow`.
Each stored post is a line of the file `records`. The input lines `stop SITE` and `start SITE` act on a whole server.
"""

import json
import logging
import sys
import threading
import time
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

FOLDER = Path(sys.argv[1])
SLOW_SECONDS = 0.6
DJANGO_PAGE = """<!doctype html><title>Contact</title><form method=post>{% csrf_token %}{{ form.as_div }}
<div class=cf-turnstile data-sitekey=0x4AAAAAAADjangoSiteKey></div><button>Send</button></form>"""
FLASK_PAGE = """<!doctype html><title>Contact</title>
{% for message in get_flashed_messages() %}<p role=status>{{ message }}</p>{% endfor %}
<form method=post>{% for field in form %}{{ field.label }}{{ field() }}
{% for error in field.errors %}<p class=field-error>{{ error }}</p>{% endfor %}{% endfor %}</form>"""


def setting(name):
    return (FOLDER / name).read_text().strip() if (FOLDER / name).exists() else ""


def is_broken(name):
    time.sleep(SLOW_SECONDS if setting(name) == "slow" else 0)
    return setting(name) == "500"


def accept(name, message):
    if setting(name) == "mail":
        raise ConnectionRefusedError
    if setting(name) != "forgetful":
        with (FOLDER / "records").open("a") as records:
            print(message, file=records)


def search(message):
    return "<p class=ticket>An open ticket</p>" if message in setting("records").splitlines() else "<p>No results</p>"


class DjangoContact(forms.Form):
    name = forms.CharField()
    email = forms.EmailField()
    message = forms.CharField(widget=forms.Textarea)

    def clean(self):
        answer = {"secret": self.secret, "response": self.data.get("cf-turnstile-response")}
        if self.verifies and not requests.post(setting("siteverify"), answer, timeout=10).json()["success"]:
            raise forms.ValidationError("We could not verify that you are human.")


def django_contact(request, name):
    if is_broken(name):
        return http.HttpResponseServerError("Server Error")
    form = DjangoContact(request.POST or None)
    form.secret = "" if setting(name) == "secret" else "secret"
    form.verifies = setting(name) != "trusting"
    if setting(name) == "field":
        form.fields["phone"] = forms.CharField()
    if form.is_valid():
        accept(name, form.cleaned_data["message"])
        return http.HttpResponseRedirect("/thanks/")
    return http.HttpResponse(template.Template(DJANGO_PAGE).render(template.RequestContext(request, {"form": form})))


urlpatterns = [
    urls.path("thanks/", lambda request: http.HttpResponse("Thank you.")),
    urls.path("robots.txt", lambda request: http.HttpResponse(setting("robots"), "text/plain")),
    urls.path("tickets/", lambda request: http.HttpResponse(search(request.GET["message"]))),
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
    app.config.update(SECRET_KEY="test", RECAPTCHA_PUBLIC_KEY="FlaskSiteKey")
    flask_wtf.CSRFProtect(app)
    app.add_url_rule("/robots.txt", "robots", lambda: flask.Response(setting("robots"), mimetype="text/plain"))
    app.add_url_rule("/tickets/", "tickets", lambda: search(flask.request.args["message"]))

    @app.route("/<name>/", methods=["GET", "POST"])
    def contact(name):
        if is_broken(name):
            return "Server Error", 500
        app.config["RECAPTCHA_VERIFY_SERVER"] = setting("siteverify")
        app.config["RECAPTCHA_PRIVATE_KEY"] = "" if setting(name) == "secret" else "secret"  # one request at a time
        form = LongerFlaskContact() if setting(name) == "field" else FlaskContact()
        if setting(name) == "trusting":
            form.recaptcha.validators = []
        if form.validate_on_submit():
            accept(name, form.message.data)
            flask.flash("We've got it")
            return flask.redirect(flask.request.path)
        return flask.render_template_string(FLASK_PAGE, form=form)

    return app


def serve(app, port=0):
    server = make_server("127.0.0.1", port, app)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server


if __name__ == "__main__":
    logging.disable()
    servers = {"django": serve(django_app()), "flask": serve(flask_app())}
    print(json.dumps({name: f"http://127.0.0.1:{server.port}" for name, server in servers.items()}), flush=True)
    for verb, name in map(str.split, sys.stdin):
        if verb == "stop":
            servers[name].shutdown()
            servers[name].server_close()
        else:
            servers[name] = serve(servers[name].app, servers[name].port)
        print("done", flush=True)
