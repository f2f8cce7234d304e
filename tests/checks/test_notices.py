import html
import logging

import pytest

from captcha_pipeline_testing.simulators import Refuse, Status

ONE_FAILURE = {"failures_before_alarm": 1}
SLOW_RETRIES = {"retry_delay": 30}


def test_a_notice_says_which_check_since_when_why_and_where_to_look(make_watch):
    watch = make_watch({"contact": ONE_FAILURE})
    watch.site.inject("post", Refuse())
    watch.work()
    [notice], [event] = watch.webhook.accepted, watch.events()
    assert {key: notice[key] for key in event if key not in ("event_id", "at")}.items() <= event.items()
    first, step, words, where = notice["text"].splitlines()
    assert first == f"Check contact down at {watch.site.url}, since {notice['since'][:19].replace('T', ' ')} UTC."
    assert step.startswith("Failed at the post: `post_refused")
    assert words == f"The site said: `{notice['site_message']}`"
    assert where == "More: `captcha-pipeline checks contact`"
    assert watch.webhook.headers[0]["Content-Type"] == "application/json"


def test_a_sites_words_cannot_mention_or_link_in_a_chat(make_watch):
    watch = make_watch({"contact": ONE_FAILURE})
    words = html.escape("<!channel> `@all` <https://evil.example.test|sign in>")
    watch.site.inject("post", Status(200, f'<ul class="errorlist"><li>{words}</li></ul>'))
    watch.work()
    said = watch.webhook.accepted[0]["text"].splitlines()[2]
    assert said == "The site said: `\u2039!channel\u203a '@all' \u2039https://evil.example.test|sign in\u203a`"


@pytest.mark.parametrize("answer", [500, (302, {"Location": "/elsewhere"})])
def test_a_refused_notice_is_sent_again_in_order_and_its_address_stays_secret(make_watch, caplog, answer):
    caplog.set_level(logging.INFO)
    watch = make_watch({"contact": ONE_FAILURE}, timing=SLOW_RETRIES)
    watch.webhook.answers = [answer] * 2
    watch.site.inject("post", Refuse())
    watch.work()
    watch.work()
    assert len(watch.webhook.received) == 1  # not at each sweep
    watch.intervals()
    report = watch.rig.operate("checks")
    assert report["notify_error"].startswith("notify_url answered ")
    assert report["notify_error"].endswith("waiting to be sent: 2.")

    watch.intervals()
    assert [notice["status"] for notice in watch.webhook.received] == ["down", "down", "down", "up"]
    assert watch.webhook.received[0] == watch.webhook.received[2]
    assert watch.rig.operate("checks")["notify_error"] is None
    told = [report, watch.rig.operate("settings"), watch.rig.operate("doctor"), *map(vars, caplog.records)]
    assert "notice not delivered" in str(told)
    assert "s3cr3t" not in str(told)
    assert "the form was refused" not in str(list(map(vars, caplog.records)))


def test_a_notice_that_is_always_refused_blocks_no_other_incidents(make_watch):
    watch = make_watch({"contact": ONE_FAILURE, "signup": ONE_FAILURE}, timing=SLOW_RETRIES)
    watch.webhook.answers = [(429, {"Retry-After": "120"}), 200, 400]
    watch.site.inject("page", Status(502), times=None, path=watch.path("contact"))
    watch.site.inject("page", Status(404), times=None, path=watch.path("signup"))
    watch.work()
    watch.rig.pass_time(100)
    watch.work()
    assert len(watch.webhook.received) == 1
    watch.rig.pass_time(30)
    watch.work()
    assert watch.webhook.incidents() == ["opened site: signup"]


def test_the_heartbeat_comes_once_a_minute_and_stops_while_notices_are_stuck(make_watch):
    watch = make_watch({"contact": ONE_FAILURE}, timing=SLOW_RETRIES)
    watch.declare({"contact": ONE_FAILURE}, heartbeat_url=watch.webhook.url)
    for pipeline in watch.pipeline, watch.rig.new_pipeline(), watch.pipeline:
        pipeline.sweep()
    assert watch.webhook.fetches == ["/hooks/s3cr3t"]
    watch.rig.pass_time(60)
    watch.pipeline.sweep()
    assert len(watch.webhook.fetches) == 2

    watch.webhook.answers = [404, 404]
    watch.site.inject("post", Refuse())
    watch.work()
    watch.rig.pass_time(60)
    watch.pipeline.sweep()
    assert len(watch.webhook.fetches) == 2
    watch.rig.pass_time(60)
    watch.pipeline.sweep()
    assert (len(watch.webhook.accepted), len(watch.webhook.fetches)) == (1, 3)


def test_the_heartbeat_goes_on_once_a_dead_notify_url_is_removed(make_watch):
    watch = make_watch({"contact": ONE_FAILURE}, timing=SLOW_RETRIES)
    watch.webhook.answers = [404]
    watch.site.inject("post", Refuse())
    watch.work()
    watch.declare({"contact": ONE_FAILURE}, notify_url=None, heartbeat_url=watch.webhook.url)
    watch.pipeline.sweep()
    assert (len(watch.webhook.received), len(watch.webhook.fetches)) == (1, 1)
