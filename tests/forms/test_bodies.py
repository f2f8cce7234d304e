"""Posts that a script would make, and posts with files."""

import json
import tracemalloc
from email import message_from_bytes

import pytest
from pydantic import ValidationError

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config.targets import Csrf
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.post_plan import plan_post
from tests.forms.bench import TARGET, URL
from tests.forms.site import form, soon

MULTIPART = "method=post enctype=multipart/form-data"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


def test_a_json_post_is_one_object_in_utf_8(site):
    inside = (
        "<meta charset=latin1><textarea name=note></textarea><input name=p value=1><input name=p value=2>"
        "<select name=s multiple><option selected>x<option>y</select><input type=file name=cv>"
        "<input type=hidden name=b value=0><input type=checkbox name=b value=1>"
    )
    site.submit(form(inside, "action=/send"), rules={"post_as": "json"}, fields={"note": 'a\n"日"', "b": "yes"})
    [post] = site.posts
    assert post.headers["Content-Type"] == "application/json"
    expected = {"note": 'a\n"日"', "p": ["1", "2"], "s": ["x"], "b": "1", "g-recaptcha-response": "TOKEN"}
    assert json.loads(post.body.decode()) == expected


@pytest.mark.parametrize("element", ["<meta id=c content='a&amp;b'>", "<input id=c type=hidden value=a&amp;b>"])
def test_the_csrf_value_goes_in_its_header(site, element):
    site.submit(element + form(), rules={"csrf": {"header": "X-Token", "selector": "#c"}})
    assert site.posts[0].headers["X-Token"] == "a&b"


@pytest.mark.parametrize("element", ["", "<meta id=c>", "<meta id=c content='private&#10;X-Other: 1'>"])
def test_a_csrf_value_that_cannot_be_sent_costs_no_solve(site, element):
    with pytest.raises(Permanent, match=r"csrf\.selector matches") as caught:
        site.visit(element + form(), rules={"csrf": {"header": "X-Token", "selector": "#c"}}).open(soon())
    assert "private" not in caught.value.detail


@pytest.mark.parametrize("header", ["User-Agent", "host", "X-Forwarded-For", "Content-Length", "A: b", ""])
def test_csrf_cannot_set_a_header_that_says_who_the_client_is(header):
    with pytest.raises(ValidationError, match="X-CSRF-Token"):
        Csrf(header=header, selector="meta")


def plan_with(files, inside, attributes=MULTIPART, content=None, target=TARGET, **keys):
    job = parse_job({"job_id": 1, "pageurl": URL, "files": files, **keys})
    contents = {file: content or file.path.encode() + b"\n\xff" for files in job.files.values() for file in files}
    return plan_post(Page(Url.parse(URL), form(inside, attributes).encode(), ""), job, target, contents=contents)


def files_in(plan):
    headers, body = plan.encode("TOKEN")
    parts = message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body).get_payload()
    return [
        (
            part.get_param("name", header="Content-Disposition"),
            name,
            part.get_content_type(),
            part.get_payload(decode=True),
        )
        for part in parts
        if (name := part.get_filename())
    ]


def test_files_go_in_their_controls_by_name_or_label_byte_for_byte():
    inside = f"<label>Your CV<input type=file name=a accept='{DOCX}' required></label><input type=file name=b multiple>"
    files = {"b": ["x/1.PDF", 'say "2"'], "your cv": "cv.docx"}
    assert files_in(plan_with(files, inside, target=TARGET.model_copy(update={"strict": True}))) == [
        ("a", "cv.docx", DOCX, b"cv.docx\n\xff"),
        ("b", "1.PDF", "application/pdf", b"x/1.PDF\n\xff"),
        ("b", "say %222%22", "application/octet-stream", b'say "2"\n\xff'),
    ]


def test_a_scripts_upload_needs_neither_a_control_nor_an_enctype():
    assert files_in(plan_with({"a": "1.txt"}, "", "", submit_url=URL))[0][:3] == ("a", "1.txt", "text/plain")


@pytest.mark.parametrize("accept", [".png, .JPG", "image/*", "image/jpg", "*/*", "nonsense", ""])
def test_accept_lets_its_kinds_through(accept):
    assert files_in(plan_with({"a": "1.jpg"}, f"<input type=file name=a accept='{accept}'>"))


@pytest.mark.parametrize(
    ("files", "attributes", "cause"),
    [
        ({"a": "private.exe"}, MULTIPART, r"does not accept. It takes \.pdf,image/\*"),
        ({"a": ["private.pdf", "2.pdf"]}, MULTIPART, "gives 2 files, and the form takes 1"),
        ({"note": "private.pdf"}, MULTIPART, "no name or label of a file control. The form has a"),
        ({"a": "private.pdf", "Scan": "2.pdf"}, MULTIPART, "the same control"),
        ({"a": "private.pdf"}, "method=post", "by name only"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_before_the_solve(files, attributes, cause):
    with pytest.raises(Permanent, match=cause) as caught:
        plan_with(files, "<input type=file name=a accept=.pdf,image/* aria-label=Scan><input name=note>", attributes)
    assert caught.value.reason is Reason.BAD_FILE
    assert "private" not in caught.value.detail


def test_a_files_content_is_copied_once():
    content = bytes(5_000_000)
    plan = plan_with({"a": "1.pdf"}, "<input type=file name=a>", content=content)
    tracemalloc.start()
    plan.encode("TOKEN")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(content) < peak < 1.1 * len(content)
