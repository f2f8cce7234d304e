import json
import traceback
from datetime import UTC, datetime
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captcha_pipeline.model.job import MAX_JOB_BYTES, MAX_MESSAGE_BYTES, InvalidJob, parse_job, parse_message, wake_body

PAGE = "https://app.example.test/contact"
PRIVATE = "a-field-value"
BASIC = {"job_id": "order-7", "pageurl": PAGE, "googlekey": "KEY", "submit_url": PAGE, "fields": {"name": PRIVATE}}


def job(**keys):
    return parse_message(json.dumps(BASIC | keys)).job


def refusal(body):
    """Also checks that no refusal shows a field's value, or anything that a terminal would act on."""
    with pytest.raises(InvalidJob) as caught:
        parse_message(body)
    assert PRIVATE not in "".join(traceback.format_exception(caught.value))
    assert str(caught.value).isprintable()
    return str(caught.value)


def test_the_basic_message_is_a_recaptcha_v2_job():
    basic = job()
    assert (basic.job_id, basic.type, basic.sitekey) == ("order-7", "recaptcha_v2", "KEY")
    assert (basic.pageurl, basic.submit_url, basic.fields) == (PAGE, PAGE, {"name": PRIVATE})


def test_a_repr_shows_no_field_value():
    assert PRIVATE not in repr(job(pageurl=f"{PAGE}?q={PRIVATE}", submit_url=f"{PAGE}?q={PRIVATE}"))


def test_numbers_become_text_as_written():
    fields = '{"price": 1.10, "big": 12345678901234567890, "e": 1e3, "list": [1, "a"], "on": true, "off": null}'
    parsed = parse_message(f'{{"job_id": 42, "pageurl": "{PAGE}", "fields": {fields}}}').job
    texts = {"price": "1.10", "big": "12345678901234567890", "e": "1e3"}
    assert (parsed.job_id, parsed.fields) == ("42", texts | {"list": ("1", "a"), "on": True, "off": None})


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ({"page_url": PAGE}, "page_url: unknown key. Did you mean pageurl?"),
        ({"feilds": None}, "feilds: unknown key. Did you mean fields?"),
        ({"proxy": PRIVATE}, "proxy: unknown key. The known keys are job_id, pageurl"),
        ({"\x1b[2J\ud800": 1}, r"\x1b[2J\ud800: unknown key"),
        ({"pageurl": None}, "pageurl: is required. Add it."),
        ({"pageurl": f"contact?q={PRIVATE}"}, "pageurl: must be a full URL that starts with https://"),
        ({"submit_url": f"https://ada:{PRIVATE}@a.test/"}, "submit_url: must hold no user name"),
        ({"type": "funcaptcha"}, "type: should be 'recaptcha_v2', "),
        ({"sitekey": "OTHER"}, "googlekey and sitekey are one key, and they differ. Keep one."),
        ({"fields": [PRIVATE]}, "fields: should hold keys and values"),
        ({"fields": {"address": {"street": PRIVATE}}}, "fields.address: should be text, a number"),
        ({"fields": {"a\nb": [PRIVATE, None]}}, r"fields.a\nb: should be text, a number"),
        ({"fields": {"name": PRIVATE + "\ud800"}}, "holds half of a surrogate pair"),
        ({"fields": {"name": PRIVATE + "é" * (MAX_JOB_BYTES // 2)}}, "larger than the limit of 256 kB"),
        ({"form": "form["}, "form: should be a CSS selector"),
        ({"action": "buy"}, "action is only for type recaptcha_v3"),
        ({"type": "turnstile", "invisible": True}, "invisible is only for type recaptcha_v2"),
        ({"type": "image"}, "type image needs image_selector"),
        ({"not_after": "2027-06-30T17:00:00"}, "not_after: should be a time with its zone"),
        ({"not_after": 1800000000}, "not_after: should be a time with its zone"),
        ({"not_after": "1970-01-01T00:00:00+05:00"}, "not_after: should be a time with its zone"),
        ({"not_after": "9999-12-31T23:00:00-05:00"}, "not_after: should be a time with its zone"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_refusal_names_the_job_the_key_and_the_fix(keys, text):
    assert refusal(json.dumps(BASIC | keys)).startswith(f"job order-7: {text}")


@pytest.mark.parametrize("job_id", ["", " ", "x" * 201, "a\r\nb", "a\x00", "\ud800", 1.5, True, ["a"]], ids=ascii)
def test_a_job_id_is_short_printable_text(job_id):
    assert "job_id: should be text of 1 to 200 printable" in refusal(json.dumps(BASIC | {"job_id": job_id}))


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("", "not JSON"),
        (f'{{"fields": {{"name": "{PRIVATE}"', "not JSON"),
        (f'["{PRIVATE}"]', "the message is a list"),
        (f'"{PRIVATE}"', "should hold keys and values"),
        (f'{{"fields": {{"a": "{PRIVATE}", "a": 2}}}}', "a: is given twice"),
        ('{"fields": {"a": NaN}}', "NaN is not JSON"),
        (json.dumps(BASIC).encode("utf-16"), "not UTF-8"),
        ("[" * 100_000, "usual depth"),
        ("1" * 5000, "number size"),
        (" " * (MAX_MESSAGE_BYTES + 1), "larger than the limit of 1 MiB"),
        (json.dumps(BASIC | {"_wake": "1"}), "_wake: is the pipeline's own key"),
        (json.dumps(BASIC | {"fields": {"\ud800": PRIVATE}}), "job order-7: "),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_message_that_is_no_job_is_refused_with_its_cause(body, text):
    assert text in refusal(body)


def test_the_content_hash_never_changes():
    """Hashes are stored. If this fails, every redelivered job would look like a conflict."""
    body = (
        '{"action":"buy","fields":{"age":"36","box":true,"gone":false,"name":"Zoë","topics":["b","a"]},'
        '"form":"#contact","job_id":"order-7","not_after":"2027-06-30T15:00:00+00:00",'
        '"pageurl":"https://app.example.test/contact?a=%20","sitekey":"KEY",'
        '"submit_url":"https://app.example.test/contact","token_field":"token","type":"recaptcha_v3"}'
    )
    full = job(
        pageurl=f"{PAGE}?a=%20",
        type="recaptcha_v3",
        action="buy",
        form="#contact",
        token_field="token",
        not_after="2027-06-30T17:00:00+02:00",
        fields={"name": "Zoë", "topics": ["b", "a"], "age": 36, "box": True, "gone": None},
    )
    assert full.body == body.replace('"gone":false', '"gone":null')
    assert full.content_hash == (sha256(body.encode()).hexdigest())
    assert job().content_hash == "b22a625adf6becaaf9943559d0302ddbc80c7e903a861b3c3150e33eb1a23eed"


def test_spelling_does_not_change_the_hash_but_content_does():
    respelt = {"sitekey": "KEY", "googlekey": None, "type": "recaptcha_v2", "invisible": False, "form": None}
    respelt |= {"pageurl": " HTTPS://APP.example.test:443/contact#top"}
    saved = ("\ufeff" + json.dumps(dict(reversed((BASIC | respelt).items())), indent=2) + "\r\n").encode()
    assert parse_message(saved).job.content_hash == job().content_hash
    assert job(fields={"name": PRIVATE + " "}).content_hash != job().content_hash


TEXT = st.text(st.sampled_from('a7 "\\%/.é\x00\n\x7f\u2028\ufeff\ufffe\uffff\U0001f600'), max_size=6)
SCALAR = TEXT | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
MESSAGES = st.fixed_dictionaries(
    {
        "job_id": st.integers(0, 10**20) | st.sampled_from(["a b", "é/7"]),
        "pageurl": st.text("a/.%2e?#é ", max_size=10).map(f"{PAGE}/".__add__),
    },
    optional={
        "googlekey": TEXT.map("k".__add__),
        "invisible": st.booleans(),
        "fields": st.dictionaries(TEXT.filter(bool), SCALAR | st.none() | st.booleans() | st.lists(SCALAR), max_size=3),
        "not_after": st.integers(0, 2**32).map(lambda at: datetime.fromtimestamp(at + 0.5, UTC).isoformat()),
    },
)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(MESSAGES, st.integers(0, 2**31 - 1))
def test_the_normal_form_is_a_fixed_point_that_sqs_can_carry(message, generation):
    first = parse_job(message)
    again, wake = parse_message(wake_body(first.body, generation))
    assert (again, again.body, wake) == (first, first.body, generation)
    assert not set(first.body) & set("\x00\ufffe\uffff")


def test_metadata_travels_with_the_job_and_is_no_part_of_its_hash():
    tagged = job(metadata={"order": 7, "price": 1.5, "tags": ["a"]})
    assert tagged.content_hash == job().content_hash
    assert parse_message(tagged.body).job.metadata == {"order": 7, "price": 1.5, "tags": ["a"]}


@pytest.mark.parametrize(
    ("metadata", "text"),
    [([PRIVATE], "should be an object"), ({"a": PRIVATE * 400}, "is larger than"), ({"a": "\0"}, "should hold plain")],
    ids=["list", "large", "NUL"],
)
def test_metadata_is_a_small_object(metadata, text):
    assert f"metadata: {text}" in refusal(json.dumps(BASIC | {"metadata": metadata}))


def test_a_files_content_is_part_of_the_hash():
    hashes = {job(files={"scan": {"path": "a.pdf", "sha256": digit * 64}}).content_hash for digit in "01"}
    assert len(hashes | {job().content_hash}) == 3
