"""A page is someone else's input: whatever it holds, it yields a post or a stated refusal."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.page_content import PageContent
from captcha_pipeline.sites.post_plan import review
from captcha_pipeline.sites.survey import survey
from tests.forms.bench import SHAPES, TARGET, URL, post_of
from tests.forms.site import form

NAMES = "form table tr td tbody caption select option optgroup fieldset legend p li h1 b svg body template script input"
NAMES += " label button footer"
BITS = ["<", ">", "&#", "&#x", "9" * 5000, "'", '"', "<!--", "-->", "\0", "é", "<base href=//[>", "<img src=x>"]
ATTRIBUTES = ["", " disabled", " name=a", " name=a type=range step=1e-300 min=-1e308", " dir=rtl", " form=f", "/"]
TAGS = st.builds("<{}{}{}>".format, *map(st.sampled_from, (["", "", "/"], NAMES.split(), ATTRIBUTES)))
SOUP = st.lists(TAGS | st.sampled_from(BITS), max_size=30).map("".join)
CHARSETS = ["utf-8", "utf-16", "ibm866", "koi8-r", "koi8-u", "macintosh", "x-mac-cyrillic", "x-user-defined", "tis-620"]
CHARSETS += ["gb2312", "gb18030", "big5", "euc-jp", "iso-2022-jp", "shift_jis", "euc-kr", "iso-8859-8-i", "nonsense"]
CHARSETS += [f"iso-8859-{number}" for number in range(1, 17)] + [f"windows-{number}" for number in range(1250, 1259)]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(SOUP, st.sampled_from([None, "form", "form:first-of-type"]))
def test_tag_soup_is_posted_or_refused(soup, selector):
    assert PageContent.of_text(f"Thanks{soup}").says("Thanks")
    with suppress(Permanent):
        _, body = post_of(
            form(soup).encode(), parse_job({"job_id": 1, "pageurl": URL, "sitekey": "K", "form": selector})
        )
        assert body.endswith(b"g-recaptcha-response=TOKEN")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_large_page_of_any_shape_is_posted(shape):
    _, body = post_of(form(SHAPES[shape](100_000)).encode(), parse_job({"job_id": 1, "pageurl": URL}))
    assert body.endswith(b"g-recaptcha-response=TOKEN")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(SOUP, SOUP)
def test_tag_soup_is_surveyed_and_filled_by_label_or_refused(before, inside):
    page = Page(Url.parse(URL), f"{before}{form(f'{inside}<button name=b></button>')}".encode(), "text/html")
    job = parse_job({"job_id": 1, "pageurl": URL, "sitekey": "K", "fields": {"É": "yes", "a": "1"}})
    with suppress(Permanent):
        assert survey(page, job.model_copy(update={"fields": {}}), TARGET).description["proposal"]["type"]
        assert review(page, job, TARGET)["sent"]


@pytest.mark.parametrize("charset", CHARSETS)
def test_every_character_set_can_be_read_and_sent(charset):
    job = parse_job({"job_id": 1, "pageurl": URL, "fields": {"a": "x"}})
    _, body = post_of(f"<meta charset={charset}>{form('<input name=a>')}".encode() + bytes(range(128, 256)), job)
    assert body == b"a=x&g-recaptcha-response=TOKEN"
