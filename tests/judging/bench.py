"""Processor time of judging a reply against its blank page: python -m tests.judging.bench"""

import time
from functools import partial

from tests.forms.site import form
from tests.judging.offline import judged, page_of, target_with

SIZES = (50_000, 1_000_000)
ROW = '<div class="row"><a href="/items/{0}?a=1&amp;b=2">Item {0}</a> <span class="note">{1}</span></div>\n'
VALUES = ["Ada Lovelace", "ada@example.test", "Please call me back", "7", "NZ"]
RULES = {"success": {"text": "Thank you"}, "failure": {"text": "errorlist"}, "invalid": {"selector": ".is-invalid"}}
INITS_RULE = {"selector": '[aria-invalid="true"]:not([data-sitekey])'}
MARKED_FIELD = '<input name=street aria-invalid="true"><p class=error>No such street'
PLAIN = "with a few words"
# The rules, the words on each row of the blank page and of the reply, what the reply adds, and the verdict.
CASES = {
    "accepted, with a receipt": ({"receipt": "#ref"}, PLAIN, PLAIN, "<p>Thank you <b id=ref>7</b>", "ACCEPTED"),
    "invalid, by a selector": ({}, PLAIN, PLAIN, "<p class=is-invalid>No such street", "INVALID"),
    "invalid, by the rule that init writes": ({"invalid": INITS_RULE}, PLAIN, PLAIN, MARKED_FIELD, "INVALID"),
    "refused, by text in the markup": ({}, PLAIN, PLAIN, "<ul class=errorlist><li>Try again</ul>", "REFUSED"),
    "no rule matches": ({}, PLAIN, PLAIN, "<p>Saved", "UNCONFIRMED"),
    "the success words on every row": ({}, "Thank you", "Thank you", "", "UNCONFIRMED"),
    "the same, and every row changed": ({}, "Thank you at 10:01", "Thank you at 10:02", "", "UNCONFIRMED"),
    "a selector that matches every row": ({"invalid": {"selector": ".note"}}, PLAIN, PLAIN, "", "UNCONFIRMED"),
}


def rows(size, words):
    return "".join(ROW.format(number, words) for number in range(size // len(ROW.format(1000, words))))


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def measure(size, rules, before, after, added, verdict):
    """The least of five times. It includes parsing the reply, but not the blank page, which a job has parsed before."""
    target = target_with(**RULES | rules)
    blank, reply = page_of(rows(size, before) + form()), rows(size, after) + added + form()
    assert blank.forms
    runs = [timed(partial(judged, target, blank, reply, VALUES)) for _ in range(5)]
    assert {result.verdict.name for _, result in runs} == {verdict}
    return min(seconds for seconds, _ in runs)


def main():
    print("Judging a reply of".ljust(38), *(f"{size // 1000:,} kB".rjust(10) for size in SIZES))
    for name, case in CASES.items():
        print(name.ljust(38), *(f"{measure(size, *case) * 1000:.1f} ms".rjust(10) for size in SIZES), flush=True)


if __name__ == "__main__":
    main()
