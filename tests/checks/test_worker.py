import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.store import NewerSchema
from captcha_pipeline_hosts.worker.host import Stops, WorkerOptions, run_worker
from captcha_pipeline_testing.simulators import Refuse
from tests.checks.test_command import HOW_TO


def test_a_worker_serves_metrics_of_jobs_and_checks(make_watch, monkeypatch):
    watch = make_watch({"about": {}, "contact": {"failures_before_alarm": 1}})
    watch.site.inject("post", Refuse(), path=watch.path("contact"))
    watch.rig.deliver(watch.site.job())
    monkeypatch.setenv("CAPTCHAAI_API_KEY", watch.rig.key)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options, stops = WorkerOptions(database_url=watch.rig.conninfo, metrics_port=taken.getsockname()[1]), Stops()
        with pytest.raises(UserError, match=r"Cannot serve metrics on 127\.0\.0\.1"):
            run_worker(watch.rig.settings, options, stops)

    with ThreadPoolExecutor() as pool:
        worker = pool.submit(run_worker, watch.rig.settings, options, stops)
        try:
            watch.rig.wait_for(lambda: worker.done() or (watch.webhook.accepted and watch.check("about")["results"]))
            text = requests.get(f"http://127.0.0.1:{options.metrics_port}/metrics", timeout=10).text
        finally:
            stops.put("the test")
        worker.result()

    families = list(text_string_to_metric_families(text))
    found = {
        (sample.name.removeprefix("captcha_pipeline_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }
    ones = [("jobs", "site", "succeeded"), ("check_status", "contact", "down"), ("incidents_open", "site")]
    assert [found[key] for key in (*ones, ("check_status", "about", "up"), ("database_up",))] == [1] * 5
    assert (found["check_status", "contact", "up"], found["check_seconds", "about", "post"] > 0) == (0, True)
    manual = HOW_TO.with_name("worker.md").read_text()
    assert [one.name for one in families if f"`{one.name.removeprefix('captcha_pipeline_')}`" not in manual] == []


def test_a_worker_stops_when_a_later_release_upgrades_the_database(watch, monkeypatch):
    monkeypatch.setenv("CAPTCHAAI_API_KEY", watch.rig.key)
    with ThreadPoolExecutor() as pool:
        stops = Stops()
        worker = pool.submit(run_worker, watch.rig.settings, WorkerOptions(database_url=watch.rig.conninfo), stops)
        try:
            watch.rig.wait_for(watch.site.posts)
            watch.rig.sql("INSERT INTO captcha_migrations (name) VALUES ('9999_later.sql')")
            assert isinstance(worker.exception(30), NewerSchema)
        finally:
            stops.put("the test")
