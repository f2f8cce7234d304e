from datetime import UTC, datetime, timedelta

import pytest

from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import check_health, check_schedule, run_results
from captcha_pipeline.rules.check_health import Health, Status
from captcha_pipeline.rules.run_results import Result, Run

FRIDAY_NOON = datetime(2027, 1, 8, 12, tzinfo=UTC)
DAY = 24 * 60
RESULTS = {"+": Result.PASSED, "x": Result.FAILED, "?": Result.INCONCLUSIVE}


def check(**keys):
    return Check(pageurl="https://app.example.test/contact", **keys)


def minute(number):
    return FRIDAY_NOON + timedelta(minutes=number)


def runs_between(check, start, sweeps):
    """The scheduled times of the runs that sweeps at these times start."""
    covered, started = check_schedule.first_covered(check, start), []
    for now in sweeps:
        if (time := check_schedule.next_time(check, covered, now)) <= now:
            started.append(covered := time)
    return started


@pytest.mark.parametrize(
    ("schedule", "sweeps", "runs"),
    [
        ({"every": "15m"}, [0, 0, 14.9], [0]),
        ({"every": "15m"}, [0, 15, 15, 30], [0, 15, 30]),
        ({"every": "15m"}, [0, 16, 30.5, 44], [0, 15, 30]),  # a late sweep does not shift the schedule
        ({"every": "15m"}, [0, 100, 101, 105], [0, 90, 105]),  # missed runs are not made up
        ({"every": "15m"}, [0, -60, 14], [0]),  # the clock was set back
        ({"every": "1d"}, [0, 1.9 * DAY], [0, DAY]),
        ({"cron": "*/15 * * * *"}, [0, 14.9], []),
        ({"cron": "*/15 * * * *"}, [0, 15, 15, 31], [15, 30]),
        ({"cron": "*/15 * * * *"}, [0, 100, 101, 105], [90, 105]),
        ({"cron": "0 13 * * *"}, [0, 119.9], [60]),
        ({"cron": "0 13 * * *"}, [0, 120, DAY + 60], [DAY + 60]),  # an hour late is missed
        ({"cron": "0 13 * * 1-5"}, [0, 60, DAY + 60, 2 * DAY + 60, 3 * DAY + 60], [60, 3 * DAY + 60]),
        ({"cron": "0 14 * * *", "timezone": "Europe/Berlin"}, [0, 59, 60, 120], [60]),
    ],
)
def test_each_scheduled_time_starts_one_run(schedule, sweeps, runs):
    assert runs_between(check(**schedule), FRIDAY_NOON, map(minute, sweeps)) == list(map(minute, runs))


@pytest.mark.parametrize(
    ("cron", "start", "runs"),
    [
        ("30 2 * * *", "2027-03-27T23:00Z", ["01:00"]),  # 02:30 is skipped, so it runs at 03:00
        ("30 2 * * *", "2027-10-30T23:00Z", ["00:30"]),  # 02:30 comes twice
        ("30 * * * *", "2027-10-30T23:00Z", ["23:30", "00:30", "01:30", "02:30"]),
    ],
)
def test_a_change_of_the_clocks_neither_drops_nor_repeats_a_run(cron, start, runs):
    start = datetime.fromisoformat(start)
    sweeps = [start + timedelta(minutes=number) for number in range(240)]
    assert [f"{time:%H:%M}" for time in runs_between(check(cron=cron, timezone="Europe/Berlin"), start, sweeps)] == runs


@pytest.mark.parametrize(
    ("schedule", "minutes"), [({"every": "5m"}, 5), ({"every": "1d"}, 60), ({"cron": "0,10 6 * * *"}, 10)]
)
def test_a_run_waits_for_an_interval_or_an_hour_at_most(schedule, minutes):
    assert check_schedule.longest_wait(check(**schedule)) == timedelta(minutes=minutes)


@pytest.mark.parametrize(
    ("state", "cause", "reached", "result", "step"),
    [
        ("failed", "page_error", "solving", "failed", "page"),
        ("failed", "undeclared_target", "solving", "failed", "page"),
        ("failed", "target_busy", "solving", "failed", "page"),
        ("failed", "target_busy", "posting", "failed", "post"),
        ("failed", "bad_form", "solving", "failed", "form"),
        ("failed", "bad_field", "solving", "failed", "form"),
        ("failed", "wrong_type", "solving", "failed", "form"),
        ("failed", "bad_sitekey", "solving", "failed", "form"),
        ("failed", "bad_image", "solving", "failed", "form"),
        ("failed", "post_not_sent", "posting", "failed", "post"),
        ("failed", "post_refused", "posting", "failed", "post"),
        ("failed", "post_invalid", "posting", "failed", "post"),
        ("unknown", "post_unconfirmed", "posting", "failed", "post"),
        ("unknown", "worker_lost", "posting", "inconclusive", "post"),
        ("failed", "worker_lost", "solving", "inconclusive", "solve"),
        ("failed", "provider_error", "solving", "inconclusive", "solve"),
        ("failed", "provider_refused", "solving", "inconclusive", "solve"),
        ("failed", "submit_unknown", "solving", "inconclusive", "solve"),
        ("failed", "unsolvable", "solving", "inconclusive", "solve"),
        ("failed", "solve_timeout", "solving", "inconclusive", "solve"),
        ("failed", "token_expired", "solving", "inconclusive", "solve"),
        ("failed", "internal_error", "solving", "inconclusive", "solve"),
        ("failed", "authorization_expired", "waiting", "inconclusive", "start"),
        ("cancelled", "account_error", "solving", "inconclusive", "solve"),
        ("cancelled", "plan_full", "waiting", "inconclusive", "start"),
        ("cancelled", "paused", "waiting", "inconclusive", "start"),
        ("cancelled", "target_held", "waiting", "inconclusive", "start"),
        ("cancelled", "cancelled", "waiting", "inconclusive", "start"),
    ],
)
def test_only_the_sites_fault_fails_a_run(state, cause, reached, result, step):
    assert run_results.result_of(State(state), Reason(cause), None) == result
    assert run_results.failed_step(Reason(cause), State(reached)) == step


@pytest.mark.parametrize(("state", "result"), [("succeeded", "passed"), ("waiting", None), ("posting", None)])
def test_a_run_has_a_result_once_it_has_ended(state, result):
    assert run_results.result_of(State(state), Reason.PAGE_ERROR, None) == result


@pytest.mark.parametrize(
    ("cause", "previous", "result"),
    [
        ("target_busy", None, "inconclusive"),
        ("target_busy", ("passed", "accepted"), "inconclusive"),
        ("target_busy", ("failed", "page_error"), "inconclusive"),
        ("target_busy", ("failed", "wrong_type"), "inconclusive"),
        ("target_busy", ("inconclusive", "target_busy"), "inconclusive"),
        ("target_busy", ("failed", "target_busy"), "failed"),
        ("paused", ("failed", "target_busy"), "inconclusive"),
    ],
)
def test_waiting_out_a_retry_after_fails_only_the_check_that_was_given_it(cause, previous, result):
    run = previous and Run("previous", minute(0), minute(1), Result(previous[0]), Reason(previous[1]))
    assert run_results.result_of(State.CANCELLED, Reason(cause), run) == result


def play(results, **keys):
    """Run N starts at minute 10 N and takes a minute; `.` is none. Returns the health, and what was announced when."""
    every_ten = check(every="10m", **keys)
    health, news = Health(Status.NEW, FRIDAY_NOON, FRIDAY_NOON), []
    for number, sign in enumerate(results):
        before, started, ended = health.status, minute(10 * number), minute(10 * number + 1)
        if sign in RESULTS:
            health = check_health.after_run(health, every_ten, RESULTS[sign], started, ended)
        health = check_health.at_time(health, every_ten, ended)
        if check_health.is_news(before, health.status):
            news.append(f"{health.status}@{number}")
    return health, " ".join(news)


@pytest.mark.parametrize(
    ("results", "status", "since", "news"),
    [
        ("", "new", 0, ""),
        ("x", "new", 0, ""),
        ("+++", "up", 1, ""),
        ("+x+x+x", "up", 1, ""),
        ("xx", "down", 0, "down@1"),
        ("+xxxx", "down", 10, "down@2"),
        ("+xxx++", "up", 41, "down@2 up@4"),
        ("+xx+x", "up", 31, "down@2 up@3"),
        ("+x?x", "down", 10, "down@3"),
        ("+??", "up", 1, ""),
        ("+??????", "stale", 31, "stale@3"),
        ("+...", "stale", 31, "stale@3"),
        ("????", "stale", 30, "stale@3"),
        ("+???+", "up", 41, "stale@3 up@4"),
        ("+???x", "stale", 31, "stale@3"),  # a failed run is no recovery
        ("+???x....", "stale", 31, "stale@3"),
        ("+???xx", "down", 40, "stale@3 down@5"),
        ("+x??", "up", 1, ""),  # a failed run is conclusive
        ("xx???x", "down", 0, "down@1 stale@4 down@5"),
    ],
)
def test_status(results, status, since, news):
    health, announced = play(results)
    assert (health.status, health.since, announced) == (status, minute(since), news)


@pytest.mark.parametrize(("limit", "news"), [(1, "down@1"), (3, "down@3"), (4, "")])
def test_failures_before_alarm(limit, news):
    assert play("+xxx", failures_before_alarm=limit)[1] == news


@pytest.mark.parametrize(("now", "status"), [(5 * DAY - 1, "up"), (5 * DAY, "stale")])
def test_a_weekend_without_runs_does_not_make_a_check_stale(now, status):
    health = Health(Status.UP, FRIDAY_NOON, fresh_at=minute(1))
    assert check_health.at_time(health, check(cron="0 12 * * 1-5"), minute(now)).status == status


@pytest.mark.parametrize(
    ("passed", "failed", "uptime"),
    [(0, 0, None), (0, 1, 0), (1, 0, 100), (2, 1, 66.66), (1, 1, 50), (99_999, 1, 99.99)],
)
def test_uptime(passed, failed, uptime):
    assert run_results.uptime(passed, failed) == uptime


@pytest.mark.parametrize(
    ("status", "newest_first", "chosen"),
    [
        ("new", "", None),
        ("new", ".", None),
        ("up", ".+x", 1),
        ("up", "x+", 0),
        ("down", ".?xx", 2),
        ("stale", "", None),
        ("stale", ".", 0),
        ("stale", ".?+", 1),
        ("stale", ".+?", 0),
        ("stale", "+?", None),
        ("stale", "x+", None),
        ("stale, then failed", "x?", 0),
    ],
)
def test_the_run_that_explains_a_status(status, newest_first, chosen):
    runs = [Run(str(at), minute(0), None, RESULTS.get(sign), Reason.PAUSED) for at, sign in enumerate(newest_first)]
    status, _, failed_since = status.partition(",")
    health = Health(Status(status), since=minute(30), fresh_at=minute(31 if failed_since else 0))
    assert check_health.explaining_run(health, runs) is (None if chosen is None else runs[chosen])
