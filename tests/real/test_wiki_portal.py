"""Edits and uploads by the command line, behind the sign-in of Debian's MediaWiki."""

import random
from hashlib import sha256

import pytest

from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.real.portal_trial import USER, Desk, outcomes, states
from tests.real.wiki import running_wiki


@pytest.fixture
def wiki(tmp_path_factory):
    with SimulatedProvider(threads=2) as provider, running_wiki(tmp_path_factory.mktemp("wiki"), provider) as wiki:
        yield wiki


@pytest.fixture
def desk(wiki, tmp_path, conninfo):
    desk = Desk(tmp_path, wiki.provider, conninfo)
    desk.declare(wiki=target(wiki))
    return desk


def target(wiki, **keys):
    table = {
        "origins": [wiki.url],
        "authorization": "A wiki on this machine",
        "max_per_minute": 6000,
        "success": {"status": 302, "selector": "body.action-view"},
        "failure": [{"text": "You do not have permission to"}, {"text": "loss of session data"}],
        "sign_in": {
            "pageurl": f"{wiki.url}/index.php?title=Special:UserLogin",
            "user": USER,
            "password_env": "PORTAL_PASSWORD",
            "signed_in": {"selector": "#pt-logout"},
        },
    }
    return {key: value for key, value in (table | keys).items() if value is not None}


def edits(wiki, count):
    pageurl = wiki.url + "/index.php?title=Filing_{}&action=edit"
    return [{"job_id": f"edit-{n}", "pageurl": pageurl.format(n), "wpTextbox1": f"Größe {n}"} for n in range(count)]


def revisions(wiki):
    return wiki.sql(
        """SELECT page_title, actor_name FROM page JOIN revision ON rev_page = page_id
           JOIN actor ON actor_id = rev_actor WHERE page_title LIKE 'Filing%' ORDER BY page_title"""
    )


def test_edits_are_filed_once_under_the_account_though_its_sessions_expire_in_mid_run(wiki, desk):
    desk.write_sheet(edits(wiki, 8))
    result = desk.run_with_an_expiry(8, wiki.end_sessions)

    assert (result.returncode, set(states(result).values())) == (0, {"succeeded"}), result.stderr + result.stdout
    assert revisions(wiki) == [(f"Filing_{number}", USER) for number in range(8)]
    assert {(f"Größe {number}",) for number in range(8)} <= set(wiki.sql("SELECT old_text FROM text"))
    assert [check.outcome for check in wiki.provider.requests("siteverify")] == ["OK"] * 8
    assert sorted(line["attempts"] for line in outcomes(result).values()) == [1] * 7 + [2]
    assert all(wiki.sign_ins())


def test_an_upload_arrives_whole_and_buys_nothing(wiki, desk):
    content = b"%PDF-1.4\n" + random.Random(0).randbytes(1_500_000) + b"\n%%EOF\n"
    (desk.folder / "Annual report.pdf").write_bytes(content)
    desk.declare(wiki=target(wiki, type="none"))
    pageurl = f"{wiki.url}/index.php?title=Special:Upload"
    desk.write_sheet([{"job_id": "upload", "pageurl": pageurl, "files.Source filename": "Annual report.pdf"}])
    result = desk.command("run", "jobs.csv", "--json")

    assert states(result) == {"upload": "succeeded"}, result
    uploads = wiki.sql("SELECT img_name, actor_name FROM image JOIN actor ON actor_id = img_actor")
    assert uploads == [("Annual_report.pdf", USER)]
    [stored] = (wiki.folder / "images").rglob("Annual_report.pdf")
    assert sha256(stored.read_bytes()).digest() == sha256(content).digest()
    assert wiki.provider.tasks() == []


def test_each_mistake_is_named_and_the_wiki_sees_one_refused_sign_in(wiki, desk):
    jobs = edits(wiki, 4)
    desk.write_sheet(jobs)
    desk.declare(wiki=target(wiki, sign_in=None))
    assert "sign_in" in desk.command("run", "jobs.csv", "--dry-run").stdout

    desk.declare(wiki=target(wiki))
    assert "wpTextbox1" in desk.command("check", jobs[0]["pageurl"]).stdout
    assert "accepted by the site" in desk.command("doctor").stdout

    desk.password = "last year's password"
    result = desk.command("run", "jobs.csv")
    assert (result.returncode, wiki.sign_ins()) == (3, [True, True, False]), result
    assert "refused" in desk.command("doctor").stdout
    assert (wiki.sign_ins(), wiki.provider.tasks(), revisions(wiki)) == ([True, True, False], [], [])


def test_a_captcha_on_the_sign_in_page_is_not_solved(wiki, desk):
    wiki.configure("$wgMainCacheType = CACHE_DB; $wgCaptchaBadLoginAttempts = 1;\n")  # a CAPTCHA after one refusal
    desk.write_sheet(edits(wiki, 1))
    right, desk.password = desk.password, "last year's password"
    assert desk.command("run", "jobs.csv").returncode == 3

    desk.password = right
    result = desk.command("run", "jobs.csv")
    assert "service account" in result.stdout + result.stderr
    assert (result.returncode, wiki.sign_ins(), wiki.provider.tasks()) == (3, [False], [])
