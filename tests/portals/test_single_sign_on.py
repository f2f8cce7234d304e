"""Pages of hidden fields that pass a sign-in on are posted, and no other page is."""

import pytest

from captcha_pipeline.model.failures import Hold, Wait
from captcha_pipeline.model.verdict import Verdict
from tests.forms.site import Site, redirect, reply, running
from tests.portals.portal import PASSWORD
from tests.portals.small_portal import SIGN_IN_FORM


def passing_on(inside, action="/acs", name="ticket"):
    return reply(f"<form method=post action={action}><input type=hidden name={name} value=T1>{inside}</form>")


def posted_to(site):
    return [post.path for post in site.posts]


@pytest.mark.parametrize(
    "answer",
    [
        passing_on("<button>Continue</button>"),
        passing_on("<input type=submit value=Weiter>"),
        passing_on("<noscript><button>Go on</button></noscript><script>document.forms[0].submit()</script>"),
        passing_on("<noscript><button>Continue</button></noscript>"),
        redirect("/resume"),
    ],
    ids=range(5),
)
def test_the_continue_page_is_posted_with_its_hidden_fields(portal, answer):
    portal.site.routes |= {"/session": answer, "/acs": portal.start_session, "/resume": passing_on("", name="wresult")}
    assert portal.file(note="a").verdict is Verdict.ACCEPTED
    assert (posted_to(portal.site), portal.site.posts[1].fields[0][1]) == (["/session", "/acs", "/send"], "T1")


def test_a_sign_on_may_start_with_such_a_page_and_cross_declared_origins(portal):
    with running(Site()) as other:
        portal.site.routes["/login"] = passing_on("", f"{other.origin}/sso", "SAMLRequest")
        other.routes["/sso"] = reply(SIGN_IN_FORM)
        other.routes["/session"] = passing_on("", f"{portal.site.origin}/acs", "SAMLResponse")
        portal.site.routes["/acs"] = portal.start_session
        portal.declare(origins=[portal.site.origin, other.origin])
        assert portal.file(note="a").verdict is Verdict.ACCEPTED
    assert (posted_to(other), posted_to(portal.site)) == (["/sso", "/session"], ["/acs", "/send"])


def test_nothing_is_passed_on_to_an_undeclared_origin(portal):
    with running(Site()) as other:
        portal.site.routes["/session"] = passing_on("", f"{other.origin}/acs", "SAMLResponse")
        with pytest.raises(Hold, match=f"Continue page leads to {other.origin}, outside the target"):
            portal.file()
    assert other.requests == []


@pytest.mark.parametrize(
    "answer",
    [
        passing_on("<button>Accept the new terms</button>"),
        passing_on("<button name=yes>Continue</button><button name=no>Decline</button>"),
        passing_on("<input type=checkbox name=agree><button>Continue</button>"),
        redirect("/order"),
    ],
    ids=range(4),
)
def test_a_page_that_asks_for_a_decision_or_may_file_something_is_not_posted(portal, answer):
    portal.site.routes |= {"/session": answer, "/order": passing_on("<button>Continue</button>")}
    with pytest.raises(Hold, match="refused"):
        portal.file()
    assert posted_to(portal.site) == ["/session"]


def test_continue_pages_without_end_hold_the_target(portal):
    portal.site.routes["/session"] = portal.site.routes["/acs"] = passing_on("", name="SAMLResponse")
    for _ in range(2):
        with pytest.raises(Wait, match="refused"):
            portal.file()
    assert posted_to(portal.site) == ["/session", "/acs", "/acs", "/acs"]


@pytest.mark.parametrize(
    ("controls", "rest"),
    [
        ("<input type=password name=decoy hidden><input name=u><input type=password name=p>", {"decoy": ""}),
        ("<input name=u><input name=url style=display:none><input type=password name=p>", {"url": ""}),
        ("<input name=user><input name=domain value=CORP><input type=password name=p>", {"domain": "CORP"}),
        (
            "<input name=u><input type=password name=p>"
            "<input type=submit name=op value=Register><input type=submit name=op value='Log in'>",
            {"op": "Log in"},
        ),
    ],
    ids=["autofill decoy", "hidden box", "domain", "register first"],
)
def test_a_sign_in_form_is_filled_as_a_person_would(portal, controls, rest):
    portal.site.routes["/login"] = reply(f"<form method=post action=/session>{controls}</form>")
    portal.file()
    sent = dict(portal.site.posts[0].fields)
    assert (sent.pop("u", None) or sent.pop("user"), sent.pop("p"), sent) == ("clerk", PASSWORD, rest)
