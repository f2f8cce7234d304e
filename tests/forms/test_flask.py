"""Against real Flask-WTF. Only its call to the widget's vendor is replaced, by a check for the test's token."""

import pytest
from flask import Flask, flash, redirect, render_template_string, request
from flask_wtf import CSRFProtect, FlaskForm, RecaptchaField
from flask_wtf.file import FileField
from flask_wtf.recaptcha import Recaptcha
from werkzeug.serving import make_server
from wtforms import BooleanField, SelectField, StringField, SubmitField
from wtforms.validators import DataRequired

from captcha_pipeline.model.verdict import Verdict
from tests.forms.site import LENIENT, running, soon, visit_to

PAGE = """<!doctype html><form action=/search><input name=q></form>
{% for message in get_flashed_messages() %}<p>{{ message }}</p>{% endfor %}
<form method=post enctype=multipart/form-data>
{% for field in form %}{{ field() }}{% if field.errors %}<p class=field-error>{% endif %}{% endfor %}</form>"""
RULES = {"success": {"text": "We've got it"}, "failure": {"text": "field-error"}}


class Contact(FlaskForm):
    name = StringField(validators=[DataRequired()])
    plan = SelectField(choices=["free", "paid"], default="paid")
    news = BooleanField(default=True)
    photo = FileField()
    recaptcha = RecaptchaField()
    send = SubmitField()


@pytest.fixture
def saved():
    return []


@pytest.fixture
def submit(saved, monkeypatch):
    monkeypatch.setattr(Recaptcha, "_validate_recaptcha", lambda self, token, address: token == "GOOD")
    app = Flask(__name__)
    app.config.update(SECRET_KEY="test", RECAPTCHA_PUBLIC_KEY="SITE_KEY")
    CSRFProtect(app)

    @app.route("/<page>", methods=["GET", "POST"])
    def contact(page):
        if page == "login":
            return "<form method=post><input type=password name=p></form>"
        if page == "members" and request.method == "POST":
            return redirect("/login?next=/members")
        form = Contact()
        if form.validate_on_submit():
            saved.append((form.name.data, form.plan.data, form.news.data, form.photo.data, form.send.data))
            flash("We've got it")
            return redirect("/contact")
        return render_template_string(PAGE, form=form)

    def submit(path="/contact", token="GOOD", **fields):
        origin = f"http://127.0.0.1:{server.port}"
        visit = visit_to(origin + path, origins=[origin], rules=RULES | LENIENT, fields={"name": "Zoë", **fields})
        assert visit.open(soon()).sitekey == "SITE_KEY"
        return visit.post(token, soon())

    with running(make_server("127.0.0.1", 0, app)) as server:
        yield submit


def test_flask_accepts_a_job_of_only_an_id_a_page_and_fields(submit, saved):
    assert submit(news=False).verdict is Verdict.ACCEPTED
    assert saved == [("Zoë", "paid", False, None, True)]


@pytest.mark.parametrize("mistake", [{"token": "BAD"}, {"name": ""}])
def test_a_form_that_flask_shows_again_was_refused(submit, saved, mistake):
    result = submit(**mistake)
    assert (result.verdict, result.http_status, saved) == (Verdict.REFUSED, 200, [])


def test_flasks_csrf_check_is_in_force(submit, saved):
    result = submit(csrf_token="other")
    assert (result.verdict, result.http_status, saved) == (Verdict.UNCONFIRMED, 400, [])


def test_flasks_redirect_to_a_login_page_is_no_success(submit, saved):
    result = submit("/members")
    assert (result.verdict, result.matched, saved) == (Verdict.UNCONFIRMED, "neither", [])
    assert result.final_url.endswith("/login")
