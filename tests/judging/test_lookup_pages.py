"""What a lookup page says of a record: found, absent, or nothing either way."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from captcha_pipeline.config.lookup import Lookup
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.sites.lookup import Presence, Search
from tests.forms.site import reply, soon

FOUND, ABSENT, UNCLEAR = Presence.FOUND, Presence.ABSENT, Presence.UNCLEAR


def look(site, records, ref="R-1", row="<tr><td>{}<td>Received", **job):
    """The site lists each record that holds what it is asked for."""

    def search(handler):
        asked = dict(parse_qsl(urlsplit(handler.path).query))["ref"]
        rows = "".join(row.format(record) for record in records if asked.lower() in record.lower().replace("</b>", ""))
        reply(f"<h1>Results for {asked}</h1><table>{rows}</table><footer>Form R-1000, 2041</footer>")(handler)

    site.routes["/filings"] = search
    lookup = Lookup(url=site.origin + "/filings?ref={fields.ref}", found={"text": "Received"})
    search_for = Search(lookup, parse_job({"job_id": 1, "pageurl": site.origin, "fields": {"ref": ref}, **job}), 10)
    return site.visit().look_up(search_for, soon()).presence


@pytest.mark.parametrize(
    ("records", "ref", "presence"),
    [
        (["R-1"], "R-1", FOUND),
        (["r-1."], "R-1", FOUND),
        (["受付R-1番"], "R-1", FOUND),
        (["41"], "41", FOUND),
        ([], "R-1", ABSENT),
        ([], "41", ABSENT),
        (["R-2"], "R-1", ABSENT),
        (["R-10"], "R-1", UNCLEAR),
        (["r-1a"], "R-1", UNCLEAR),
        (["XR-1"], "R-1", UNCLEAR),
        (["R-1-B"], "R-1", UNCLEAR),
        (["2026/R-1"], "R-1", UNCLEAR),
        (["<b>R-1</b>0"], "R-1", UNCLEAR),
        (["R-1", "R-10"], "R-1", UNCLEAR),
        (["141"], "41", UNCLEAR),
        (["41,000"], "41", UNCLEAR),
        (["R-1\u2013B"], "R-1", UNCLEAR),
        (["bo+ada@mail.test"], "ada@mail.test", UNCLEAR),
    ],
)
def test_a_value_inside_a_longer_one_proves_nothing(site, records, ref, presence):
    assert look(site, records, ref) is presence


@pytest.mark.parametrize(
    "row", ["<tr><td>{}<td>Pending", "<tr><td>{}<td hidden>Received", "<tr><td>{}<td>Not Received"]
)
def test_a_record_that_is_listed_without_the_words_is_not_absent(site, row):
    assert look(site, ["R-1"], row=row) is UNCLEAR


def test_the_name_of_the_jobs_own_file_is_no_other_record(site):
    assert look(site, ["R-1 R-1.pdf"], files={"report": "reports/R-1.pdf"}) is FOUND
