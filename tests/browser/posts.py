"""What the server receives when a case is submitted, in a form that can be compared and recorded."""

from pathlib import Path

from tests.forms.site import LENIENT, reply

RECORDING = Path(__file__).with_name("recorded.json")
PAGE = "/dir/page?from=1"


def serve(site, case):
    site.routes = {"/dir/page": reply(case.body, content_type=case.content_type)}
    site.otherwise = reply("Thank you")
    site.requests.clear()


def received(site):
    """Each client draws its own multipart boundary, so that alone is made the same."""
    [post] = site.posts
    content_type, body = post.headers["Content-Type"], post.body.decode("latin-1")
    if boundary := content_type.partition("boundary=")[2]:
        content_type, body = content_type.replace(boundary, "BOUNDARY"), body.replace(boundary, "BOUNDARY")
    return {"path": post.path.removesuffix("?"), "content_type": content_type, "body": body}


def our_post(site, case):
    serve(site, case)
    site.submit(path=PAGE, rules=LENIENT, form="#f", sitekey="KEY", token_field="token", fields=case.typed)
    return received(site)
