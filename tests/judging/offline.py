"""Judges a reply that is given, with no server."""

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.http.session import Reply
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging import Answer, Baseline, Conditions, Matches, judge

URL = Url.parse("https://app.example.test/form")


def target_with(**rules):
    return Target.model_validate({"origins": [URL.origin], "authorization": "A test's own", **rules})


def page_of(html):
    return Page(URL, html.encode(), "text/html")


def judged(target, page, html, values=(), status=200):
    reply = Reply(URL, status, {"Content-Type": "text/html"}, html.encode())
    return judge([Matches.of(Conditions(Answer(reply, reply), Baseline([page], values), target))])
