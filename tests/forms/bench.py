"""Time and memory of reading a page and building its post: python -m tests.forms.bench"""

import resource
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.post_plan import plan_post
from tests.forms.site import WIDGET, form

URL = "https://app.example.test/contact"
TARGET = Target(origins=["https://app.example.test"], authorization="Never contacted", success={"text": "Thank you"})
SIZES = (1_000_000, 5_000_000)
ROW = '<div class="row"><a href="/items/1?a=1&amp;b=2">An item</a> <span class="note">with a few words</span></div>\n'
PAGE = ROW * 460 + form("".join(f'<p><label>Field <input name="f{n}" value="x"></label></p>' for n in range(10)))


def repeated(*pieces):
    return lambda size: "".join(piece * (size // len(pieces) // len(piece)) for piece in pieces)


SHAPES = {
    "ordinary markup": repeated(ROW),
    "controls": repeated('<input type="checkbox" name="topic" value="1" checked>'),
    "options": lambda size: "<select name=s>" + repeated("<option>An option")(size),
    "nested fieldsets": repeated("<fieldset disabled><legend><input name=a>" * 50 + "</fieldset>" * 50),
    "a misnested form": lambda size: "</form><table><form method=post><tr><td>" + repeated("<input name=a>")(size),
    "forms": lambda size: repeated("</form><form><input name=a>")(size) + "</form><form method=post>",
    "unclosed comments and tags": lambda size: WIDGET + repeated("<a b=' ", "<!-- ")(size),
}
REFUSED = {"nested elements": repeated("<div>")}


def post_of(body, job):
    return plan_post(Page(Url.parse(URL), body, "text/html"), job, TARGET).encode("TOKEN")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(shape, size, selector):
    job = parse_job({"job_id": "1", "pageurl": URL, "form": selector})
    post_of(PAGE.encode(), job)
    body = form((SHAPES | REFUSED)[shape](size)).encode()
    start = time.process_time()
    try:
        post_of(body, job)
    except Permanent as refusal:
        return f"{refusal.reason} in {time.process_time() - start:.1f} s"
    return f"{time.process_time() - start:.2f} s, {peak_megabytes():.0f} MB"


def main():
    for selector in (None, "form"):
        job = parse_job({"job_id": "1", "pageurl": URL, "form": selector})
        best = min(timeit.repeat(lambda job=job: post_of(PAGE.encode(), job), number=20, repeat=30)) / 20
        print(f"ordinary page ({len(PAGE)} bytes){', selector' if selector else ''}: {best * 1000:.2f} ms")
    print(
        "CPU time, peak memory of the process".ljust(40), *(f"{size // 1_000_000} MB page".ljust(22) for size in SIZES)
    )
    runs = [(shape, None) for shape in SHAPES | REFUSED] + [("ordinary markup", "form")]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:  # a peak is for a whole process
        for shape, selector in runs:
            cells = [pool.submit(measure, shape, size, selector).result().ljust(22) for size in SIZES]
            print(f"{shape}, {selector or 'no selector'}".ljust(40), *cells, flush=True)


if __name__ == "__main__":
    main()
