import tomllib
from datetime import datetime

import pytest

from captcha_pipeline.config import ConfigError, Settings, load_settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason

SITE = "https://app.example.test"
NOW = datetime.fromisoformat("2027-01-01T00:00Z")


def target(name="contact", **keys):
    """A table, as TOML. Values are TOML too, and None leaves a key out."""
    keys = {"origins": f'["{SITE}"]', "authorization": '"Our own"', "success": '{ text = "Thank you" }'} | keys
    return f"[targets.{name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items() if value)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content):
        (tmp_path / "pipeline.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings()

    return load


def authorize(toml, pageurl, submit_url=None, type=CaptchaType.RECAPTCHA_V2, now=NOW):
    """The target's name, or the reason for the refusal."""
    try:
        return Settings.model_validate(tomllib.loads(toml)).authorize(pageurl, submit_url, type, now)
    except Permanent as refusal:
        return refusal.reason


def test_an_empty_file_gives_the_documented_defaults(load):
    settings = load("")
    provider, timing = settings.provider, settings.timing
    assert (provider.threads, provider.submits_per_second, provider.max_attempts) == (5, 5, 3)
    assert (timing.poll_interval, timing.solve_deadline, timing.http_timeout, timing.retry_delay) == (5, 120, 15, 30)
    assert [settings.first_wait(type) for type in CaptchaType] == [15, 10, 10, 1, 15, 0]
    assert settings.attempt_time < settings.function_timeout < settings.lease_time < timing.visibility_timeout == 180


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load("\ufeff" + target().replace("\n", "\r\n")) == load(target())


@pytest.mark.parametrize(
    ("toml", "text"),
    [
        ("[provder]", "provder: unknown key. Did you mean provider?"),
        ("provider.thread = 5", "provider.thread: unknown key. Did you mean threads?"),
        ("provider = 5", "provider: should hold keys and values"),
        ("provider.threads = 0", "provider.threads: should be greater than or equal to 1"),
        ("provider.threads = true", "provider.threads: should be a valid integer"),
        ('provider.api_key = "private"', "the key does not belong in this file. Remove it, and set CAPTCHAAI_API_KEY"),
        ('provider.base_url = "http://a.test"', "provider.base_url: should use https"),
        ('provider.base_url = "https://a.test/?key=private"', "provider.base_url: should use https"),
        ("timing.poll_interval = 0", "timing.poll_interval: should be greater than 0"),
        ("timing.first_wait = nan", "timing.first_wait: should be a finite number"),
        ("timing.visibility_timeout = 165", "timing.visibility_timeout: should be above solve_deadline + 3 x http"),
        ("types.image.solve_deadline = 140", "timing.visibility_timeout: should be above"),
        ("timing.first_wait = 120", "timing.solve_deadline: should be above first_wait"),
        ("types.turnstile.solve_deadline = 10", "types.turnstile.solve_deadline: should be above first_wait"),
        ("timing.task_lifetime = 119", "timing.task_lifetime: should be at least timing.solve_deadline"),
        ("types.image.weight = 6", "types.image.weight: 6 is above provider.threads (5)"),
        ("[types.recaptcha]", "types.recaptcha: should be 'recaptcha_v2', "),
        (target(authorization=None), "targets.contact.authorization: is required. Add it."),
        (target(authorization='" "'), "targets.contact.authorization: should not be empty"),
        (target(success="{}"), "targets.contact.success: needs text, redirect or status"),
        (target(success='{ txt = "a" }'), "targets.contact.success.txt: unknown key. Did you mean text?"),
        (target(success="{ status = 404 }"), "targets.contact: success.status should be below 400"),
        (target(failure='{ text = "Thank you" }'), "targets.contact: success and failure are the same rule"),
        (target(origins=f'"{SITE}"'), "targets.contact.origins: should be a list, in [brackets]"),
        (target(origins='["*"]'), "targets.contact.origins.0: must be a full URL"),
        (target(origins='["https://*.example.test"]'), "targets.contact.origins.0: must name one exact host"),
        (target(origins='["http://a.test"]'), "targets.contact.origins.0: should use https"),
        (target(origins=f'["{SITE}/contact"]'), "targets.contact.origins.0: should be scheme, host and port alone"),
        (target(paths='["contact"]'), "targets.contact.paths.0: should be a path that starts with /"),
        (target(max_per_minute="inf"), "targets.contact.max_per_minute: should be a finite number"),
        (target(receipt='"#"'), "targets.contact.receipt: should be a CSS selector"),
        (target(idempotent='"no"'), "targets.contact.idempotent: should be a valid boolean"),
        (target(expires="2027"), "targets.contact.expires: should be a date, such as 2027-06-30"),
        (target(expires='"30/06/2027"'), "targets.contact.expires: should be a date, such as 2027-06-30"),
        (target("a") + target("b", origins='["HTTPS://APP.example.test:443/"]'), "targets.a and targets.b both cover"),
        (target("a", paths='["/x"]') + target("b", paths='["/y/../x"]'), "targets.a and targets.b both cover"),
        ("[provider", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("a = " + "1" * 5000, "not valid TOML"),
        ("[provider]".encode("utf-16"), "not UTF-8 text. Save it as UTF-8."),
        ("#" * (1024 * 1024 + 1), "larger than the limit of 1 MiB"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_a_refusal_names_the_file_the_key_and_the_fix(load, toml, text):
    with pytest.raises(ConfigError) as caught:
        load(toml)
    assert str(caught.value).startswith(f"pipeline.toml: {text}")
    assert "private" not in str(caught.value)


def test_every_problem_is_told_at_once(load):
    with pytest.raises(ConfigError, match=r"provider.threads: .*\npipeline.toml: timing.http_timeout: "):
        load("provider.threads = 0\ntiming.http_timeout = -1")


def test_the_environment_can_name_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTCHA_PIPELINE_CONFIG", str(tmp_path / "other.toml"))
    with pytest.raises(ConfigError, match=r"other\.toml: no such file"):
        load_settings()
    (tmp_path / "other.toml").write_text("provider.threads = 9")
    assert load_settings().provider.threads == 9


def test_the_environment_overrides_threads(load, monkeypatch):
    monkeypatch.setenv("CAPTCHAAI_THREADS", " 50 ")
    assert load("provider.threads = 5\ntypes.image.weight = 10").provider.threads == 50


@pytest.mark.parametrize("threads", ["0", "many", "2.5", "10001", "9" * 5000], ids=lambda threads: threads[:5])
def test_a_bad_override_is_blamed_on_the_variable(load, monkeypatch, threads):
    monkeypatch.setenv("CAPTCHAAI_THREADS", threads)
    with pytest.raises(ConfigError, match=r"^CAPTCHAAI_THREADS: should be a whole number"):
        load("")


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ("[types.image]", 5),
        ("[types.image]\n[types.turnstile]", 4),
        ("provider.threads = 1\n[types.image]\n[types.turnstile]", 1),
        ("[types.image]\nmax_concurrent = 2\n[types.turnstile]", 2),
    ],
)
def test_a_compartment_leaves_a_thread_to_the_others(load, toml, expected):
    assert load(toml).max_concurrent(CaptchaType.IMAGE) == expected


@pytest.mark.parametrize("toml", ["", "[targets]", target(origins="[]")])
def test_an_empty_list_allows_nothing(toml):
    assert authorize(toml, SITE) == Reason.UNDECLARED_TARGET


@pytest.mark.parametrize("url", [SITE, "HTTPS://APP.Example.test/a", f"{SITE}:443/?next=https://other.test"])
def test_an_origin_matches_however_it_is_spelt(url):
    assert authorize(target(), url, url) == "contact"


@pytest.mark.parametrize(
    "url",
    [
        "http://app.example.test/",
        f"{SITE}:8443/",
        f"{SITE}.other.test/",
        f"{SITE}ing/",
        "https://myapp.example.test/",
        "https://www.app.example.test/",
        "https://example.test/",
        "https://\u0430pp.example.test/",
        f"https://other.test/{SITE}",
        "https://other.test#@app.example.test/",
    ],
)
def test_a_look_alike_is_refused_as_page_and_as_post(url):
    assert authorize(target(), url) == authorize(target(), SITE, url) == Reason.UNDECLARED_TARGET


def test_a_post_stays_within_its_own_target():
    toml = target() + target("other", origins='["https://other.test"]')
    assert authorize(toml, SITE, "https://other.test/") == Reason.UNDECLARED_TARGET


def test_the_longest_prefix_picks_the_target_and_dots_cannot_leave_it():
    toml = target("shop", paths='["/shop"]') + target("returns", paths='["/shop/returns"]')
    paths = ["/shop/cart", "/shop/returns/7", "/Shop", "/shop/../admin", "/shop/%2e%2e/admin"]
    assert [authorize(toml, SITE + path) for path in paths] == ["shop", "returns", *[Reason.UNDECLARED_TARGET] * 3]


def test_an_undeclared_page_is_named_without_its_query():
    with pytest.raises(Permanent) as caught:
        Settings().authorize(f"{SITE}/a?q=private", None, CaptchaType.IMAGE, NOW)
    assert str(caught.value) == f"no target covers {SITE}/a. Declare it under [targets], or fix pageurl."


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("2027-06-30T23:59:59Z", "contact"),
        ("2027-07-01T01:00+02:00", "contact"),
        ("2027-07-01T00:00Z", Reason.AUTHORIZATION_EXPIRED),
        ("2027-06-30T20:00-05:00", Reason.AUTHORIZATION_EXPIRED),
    ],
)
def test_an_authorization_lasts_through_its_last_day_in_utc(now, expected):
    assert authorize(target(expires="2027-06-30"), SITE, now=datetime.fromisoformat(now)) == expected


def test_hcaptcha_is_refused_until_it_is_switched_on():
    assert authorize(target(), SITE, type=CaptchaType.HCAPTCHA) == Reason.UNSUPPORTED_TYPE
    assert authorize("provider.hcaptcha = true\n" + target(), SITE, type=CaptchaType.HCAPTCHA) == "contact"
