"""Evidence must be new: what the blank page had, and what the job itself said, proves nothing."""

import html
import json
from random import Random

import pytest

from captcha_pipeline.model.verdict import Verdict
from tests.judging.offline import judged, page_of, target_with

FORM = '<form method="post"><input name="name"></form>'
NOTE = "<div class=done{}>Thank you</div>"
HIDDEN = NOTE.format(' style="display: none"')


def is_accepted(rule, blank, reply, values=()):
    return judged(target_with(success=rule), page_of(blank + FORM), reply, values).verdict is Verdict.ACCEPTED


@pytest.mark.parametrize(
    ("blank", "reply", "is_new"),
    [
        (HIDDEN, HIDDEN + FORM, False),
        (HIDDEN, "<p>Check your name.</p>" + HIDDEN + FORM, False),
        (HIDDEN, HIDDEN * 2, False),
        ("<i>Name</i> <i>Thank you</i>", "<i>Name</i> <b class=error>Too short</b> <i>Thank you</i>", False),
        ("<i>Name</i> <i>Thank you</i>", "<i>Name is too short</i> <i>Thank you</i>", False),
        ("<p><b>T</b>h&#97;nk you", "<p><b>T</b>h&#97;nk you", False),
        (NOTE.format(" id=a1"), NOTE.format(" id=b2"), False),
        (NOTE.format(""), HIDDEN, False),
        (NOTE.format(""), f'<form class="has-errors">{NOTE.format("")}<input name=a></form>', False),
        ("<p>Thank you for visiting at 10:01", "<p>Thank you for visiting at 10:02", False),
        ("<p>Thank you for visiting. Tip: tea", "<p>Thank you for visiting. Tip: coffee", False),
        ("<noscript>Thank you</noscript>", "<noscript>Thank you</noscript>", False),
        ("<div hidden><p>Thank you for asking<input name=a></div>", "<div><p>Thank you for asking<input></div>", False),
        ("<p data-done='Thank you' id=a1>", "<p data-done='Thank you' id=b2>", False),
        (HIDDEN, NOTE.format(""), True),
        ("<span class='note d-none'>Thank you</span>", "<span class=note>Thank you</span>", True),
        ("<p hidden><b>Thank you</b>", "<p><b>Thank you</b>", True),
        ("<p>Thank you for visiting", "<h1>Thank you</h1><p>Thank you for visiting", True),
        ("<p>Thank you for your interest", "<p>Thank you for your message", True),
        ("<p>Thank you", "<p>Thank you for your message<p>Thank you", True),
        ("<p>Thank you", "<p role=alert>Thank you<p>Thank you", True),
        ("<script>say('Thank you')</script><template>Thank you</template>", "Thank you", True),
        ("", "<noscript><p>Thank <b>you</b></p></noscript>", True),
    ],
)
def test_words_count_only_if_the_blank_page_lacked_them_as_they_are(blank, reply, is_new):
    assert is_accepted({"text": "Thank you"}, blank, reply) is is_new


@pytest.mark.parametrize(
    ("values", "reply", "is_new"),
    [
        (["Call me. Thank you"], "<p>You wrote: Call me. Thank you", False),
        (["Thank you"], "<td>Note<td>Thank you", False),
        (["thank you"], "<p>Subject: Thank you", False),
        (["Call me\n\nThank you\nAda"], "<p>Call me<p>Thank you<br>Ada", False),
        (["It's <b>late</b> & dark. Thank you"], "<p>It&#8217;s late &amp; dark. Thank you", False),
        (["a < b. Thank you"], "<p>a &amp;lt; b. Thank you", False),
        (["Thank you for the long talk we had"], "<p>Re: Thank you for the lo\u2026 (edit)", False),
        (["Thank you for the long talk we had"], "<p>Re: Thank you...", False),
        (["A very long story. " * 50 + "Thank you for the talk"], "<p>\u2026Thank you for the talk", False),
        (["Thank", "you"], "<p>Dear Thank you", False),
        (["Thank you"], "<a title='Thank you'>Edit</a>", False),
        (["Line\nThank you"], json.dumps({"preview": "Line\nThank you"}), False),
        (["Call me. Thank you"], "<h1>Thank you</h1>", True),
        (["Call me. Thank you"], "<p>Call me. Thank you<h1>Thank you</h1>", True),
        (["Thank you for your time"], "<p>Thank you for your message", True),
        (["Thank you for your time"], "<h1>Thank you</h1>", True),
        (["you", "a", "1", ""], "<p>Thank you", True),
        (["Ada"], "<p>Thank you, Ada", True),
    ],
)
def test_an_echo_of_the_jobs_values_is_no_evidence(values, reply, is_new):
    assert is_accepted({"text": "Thank you"}, "", reply, values) is is_new


@pytest.mark.parametrize(
    ("blank", "reply", "values", "is_new"),
    [
        (HIDDEN, HIDDEN, [], False),
        ("<p class=done></p>", "<p class=done data-nonce=7>\n</p>", [], False),
        ("<p class=done>Hello</p>", "<p class=done>Hello Ada</p>", ["Ada"], False),
        ("<p class=done>Hello</p>", "<p class=done></p>", [], False),
        ("", "<p>You wrote <i class=done>this</i>", ["<i class=done>this</i>"], False),
        ("", "<template><p class=done></template><!-- <p class=done> -->", [], False),
        ("", "<p class=done>", [], True),
        ("", "<p class=done>&lt;i class=done>", ["<i class=done>"], True),
        (HIDDEN, NOTE.format(""), [], True),
        ("<p class=done></p>", "<p class=done>Sent</p>", [], True),
        ("<p class=done></p>", "<p class=done>1042</p>", [], True),
        ("<p class=done>Hello</p>", "<p class=done>Hello</p><p class=done>Sent</p>", [], True),
    ],
)
def test_an_element_counts_only_if_the_blank_page_lacked_it_as_it_is(blank, reply, values, is_new):
    assert is_accepted({"selector": ".done"}, blank, reply, values) is is_new


def test_a_number_that_the_rule_names_is_news():
    assert is_accepted({"text": "1 open"}, "<p>21 open cases", "<p>1 open cases")


def test_a_hint_that_holds_the_failure_words_refuses_nothing_but_the_same_words_as_an_error_do():
    target = target_with(success={"text": "Thank you"}, failure={"text": "is required"})
    hint = "<p>A name is required.</p>"
    replies = [
        f"<p>Saved.</p>{hint}",
        f"{hint}<p>An address is required.",
        f"{hint}<b class=error>A name is required.</b>",
    ]
    verdicts = [judged(target, page_of(hint + FORM), reply).verdict for reply in replies]
    assert verdicts == [Verdict.UNCONFIRMED, Verdict.REFUSED, Verdict.REFUSED]


WORDS = [
    "Thank you",
    "Thank",
    "you",
    "Thank you.",
    "thank you,",
    "for",
    "Ada",
    "10:01",
    "&",
    "é",
    "<b>",
    "\n",
    "a",
    "'",
]
WRAPPERS = [
    *("<p>{}</p>", "<h1>{}</h1>", "<span>{}</span>", "<div class=done>{}</div>", "<div class=done hidden>{}</div>"),
    *("<div class=alert>{}</div>", "<noscript>{}</noscript>", "<p title='{}'></p>", "<label>{}<input name=a></label>"),
]
ECHOES = [
    html.escape,
    lambda value: html.escape(value.capitalize()),
    lambda value: html.escape(value).replace("\n", "<br>"),
]
PLACES = ["{}", " {} ", "<p>{}</p>", "<h2>{}</h2>", "<b class=error>{}</b>", "<input value='{}'>"]


def page_values_and_reply(chance):
    """The reply is the page's parts, any number of times and in any order, with the values in and between them."""

    def words():
        return " ".join(chance.choices(WORDS, k=chance.randint(1, 6)))

    def echo():
        return chance.choice(ECHOES)(chance.choice(values))

    def perhaps_with_an_echo(text):
        pieces = text.split(" ")
        if chance.random() < 0.4:
            pieces.insert(chance.randint(0, len(pieces)), echo())
        return " ".join(pieces)

    parts = [(chance.choice(WRAPPERS), html.escape(words())) for _ in range(chance.randint(0, 4))]
    values = [words() for _ in range(chance.randint(1, 3))]
    reply = [wrapper.format(perhaps_with_an_echo(text)) for wrapper, text in parts * chance.randint(0, 2)]
    reply += [chance.choice(PLACES).format(echo()) for _ in range(chance.randint(0, 3))]
    chance.shuffle(reply)
    return "".join(wrapper.format(text) for wrapper, text in parts), values, "".join(reply) + FORM


@pytest.mark.parametrize("rule", [{"text": "Thank you"}, {"selector": ".done"}, {"text": "class=done"}], ids=str)
def test_no_reply_made_of_the_blank_page_and_the_jobs_values_succeeds(rule):
    for seed in range(400):
        blank, values, reply = page_values_and_reply(Random(seed))
        assert not is_accepted(rule, blank, reply, values), (blank, values, reply)


def test_the_sites_own_thanks_are_heard_beside_any_such_page():
    for seed in range(200):
        blank, values, reply = page_values_and_reply(Random(seed))
        values = [f"{value} in full" for value in values]
        assert is_accepted({"text": "Thank you"}, blank, f"<p>Many thanks, and Thank you kindly</p>{reply}", values), (
            seed
        )
