"""The totals of hours and days must say what the runs themselves say."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.operations.check_history import CheckHistory
from captcha_pipeline_testing.simulators import Refuse
from tests.bench.filling import fill_checks

RUNS = """SELECT count(*) FILTER (WHERE result = 'passed'), count(*) FILTER (WHERE result = 'failed') AS failed,
                 avg(page_seconds) FROM captcha_check_runs
          WHERE check_name = 'a' AND started_at >= %s AND started_at < %s"""


def history(watch, **keys):
    query = CheckHistory(**keys)
    return query.read_answer(query.perform(watch.pipeline, Deadline.after(10)).as_json())  # as from a stack


def test_any_range_counts_each_run_once_and_in_its_own_bucket(make_watch):
    watch = make_watch({"a": {"every": "17m"}, "b": {"every": "5h"}})
    fill_checks(watch.rig.conninfo, watch.rig.settings, days=30)
    chance, now = random.Random(27), datetime.now(UTC)
    for hours in (0.2, 3, 25, 60, 24 * 7, 24 * 20, 24 * 80) * 2:
        until = now - timedelta(hours=chance.choice([0, chance.uniform(0, 100)]))
        since = until - timedelta(hours=hours)
        found = history(watch, name="a", since=since, until=until, buckets=12, runs=3)
        [past], width = found.checks, timedelta(seconds=found.bucket_seconds)
        assert past.buckets[0].start <= since < until <= past.buckets[-1].start + width
        assert (len(past.buckets) <= 12, (past.passed, past.failed)) == (True, watch.rig.sql(RUNS, since, until)[0][:2])
        assert all(since <= run.started_at < until for run in past.runs)
        assert all(one.since < until and one.closed_at > since for one in found.incidents)
        for bucket in past.buckets:
            [row] = watch.rig.sql(RUNS, max(bucket.start, since), min(bucket.start + width, until))
            assert (bucket.passed, bucket.failed, bucket.page_seconds) == pytest.approx(tuple(row), abs=1e-4)
    assert found.incidents


def test_runs_are_added_to_the_totals_as_they_are_settled(watch):
    watch.site.inject("post", Refuse())
    for _ in range(3):
        watch.rig.operate("checks", name="contact", run=True)
        watch.work()
    for days in (0.1, 5, 90):
        [past] = history(watch, since=datetime.now(UTC) - timedelta(days=days)).checks
        assert (past.passed, past.failed, past.uptime) == (2, 1, 66.66)
        assert max(bucket.post_seconds or 0 for bucket in past.buckets) > 0
