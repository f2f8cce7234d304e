"""Postgres drops connections, goes away, or changes its password under a warm worker."""

import psycopg
import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.secret import Secret
from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database
from captcha_pipeline.store.connection import Connection
from tests.promises.boundaries import watch_commits

DROP_CONNECTIONS = """SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                      WHERE datname = current_database() AND application_name = 'captcha-pipeline'"""


class Door:
    """Makes the stage's database refuse connections, on a server that other tests share."""

    def __init__(self, stage, server):
        self._name = stage.rig.sql("SELECT current_database()")[0][0]
        self._admin = Database(server.conninfo)
        stage.rig.exits.callback(self._admin.close)

    def shut(self):
        self._execute(f"ALTER DATABASE {self._name} ALLOW_CONNECTIONS false")
        self._execute(DROP_CONNECTIONS.replace("current_database()", f"'{self._name}'"))

    def open(self):
        self._execute(f"ALTER DATABASE {self._name} ALLOW_CONNECTIONS true")

    def _execute(self, statement):
        self._admin.run(lambda connection: connection.execute(statement), Deadline.after(10))


def use_conninfo(stage, fetch):
    database = Database(Secret(fetch))
    stage.rig.exits.callback(database.close)
    stage.pipeline = Pipeline(stage.rig.settings, database, stage.rig.key, stage.rig.send_wakes)


def count_refusals(monkeypatch):
    """The list grows each time that a connection is refused."""
    refusals, connect = [], Connection.connect

    def counted(*arguments, **options):
        try:
            return connect(*arguments, **options)
        except psycopg.OperationalError as error:
            refusals.append(error)
            raise

    monkeypatch.setattr(Connection, "connect", counted)
    return refusals


def test_a_connection_dropped_between_invocations_costs_nothing(stage):
    stage.run("a")
    assert stage.rig.sql(DROP_CONNECTIONS)
    stage.send("b")
    stage.invoke()
    assert (stage.state("b"), stage.seen(), stage.queue.messages) == ("succeeded", (2, 2), {})


def test_a_connection_dropped_during_a_solve_costs_nothing(stage, in_background):
    hold = stage.provider.hold("poll")
    stage.send("a")
    call = in_background(stage.invoke)
    hold.wait()
    assert stage.rig.sql(DROP_CONNECTIONS)
    hold.release()
    call.result()
    assert (stage.state(), stage.seen(), stage.queue.messages) == ("succeeded", (1, 1), {})


def test_a_connection_dropped_during_the_last_write_loses_no_success(stage, monkeypatch):
    dropped = []

    def drop_once(step, moment, _):
        if (step, moment) == ("record_success", "uncommitted") and not dropped:
            dropped.extend(stage.rig.sql(DROP_CONNECTIONS))

    watch_commits(drop_once, monkeypatch.setattr)
    stage.send("a")
    stage.invoke()
    assert dropped
    assert (len(stage.rig.results()), stage.seen(), stage.queue.messages) == (1, (1, 1), {})


@pytest.mark.parametrize(("side", "endpoint", "posts"), [("provider", "poll", 0), ("site", "post", 1)])
def test_an_attempt_waits_for_a_database_that_returns_in_time(
    stage, postgres_server, in_background, monkeypatch, side, endpoint, posts
):
    door, refusals = Door(stage, postgres_server), count_refusals(monkeypatch)
    hold = getattr(stage, side).hold(endpoint, after=True)
    stage.send("a")
    call = in_background(stage.invoke)
    hold.wait()
    door.shut()
    hold.release()
    stage.site.wait_for(lambda: len(refusals) >= 3)
    assert len(stage.site.posts()) == posts
    door.open()
    call.result()
    assert (stage.state(), stage.seen(), stage.queue.messages) == ("succeeded", (1, 1), {})


def test_a_success_that_cannot_be_recorded_in_time_ends_unknown(stage, postgres_server):
    door = Door(stage, postgres_server)
    stage.send("a")
    worker = stage.start_worker(("record_success", "before"), clock_skips=51)
    door.shut()
    worker.tell("go on")
    assert worker.wait() == "returned"
    door.open()
    stage.finish()
    assert (stage.history()[-1], len(stage.site.posts())) == (("unknown", "worker_lost"), 1)


def test_without_a_database_nothing_is_bought_and_the_message_lasts_fourteen_hours(stage, postgres_server):
    door = Door(stage, postgres_server)
    door.shut()
    stage.send("a")
    for delay in (60, 300, 1800, 3 * 3600, 11 * 3600):
        stage.invoke(seconds=0.01)
        stage.queue.pass_time(delay - 30)
        assert (stage.queue.receive(), stage.dead_letters()) == ([], [])
        stage.queue.pass_time(30)
    stage.drain()
    assert [message.receives for message in stage.queue.dead_letters] == [MAX_RECEIVES]
    assert stage.site.requests() == stage.provider.requests() == []
    door.open()
    stage.queue.redrive()
    stage.finish()
    assert (stage.state(), stage.seen()) == ("succeeded", (1, 1))


def test_a_password_changed_during_a_post_loses_no_success(make_stage, private_postgres):
    server = private_postgres(tcp=True)
    old = server.add_login("worker", "old-password")
    new = old.replace("old-password", "new-password")
    stage = make_stage(conninfo=old)
    # A rotation changes the database first, and the store of secrets can fail just when it is needed.
    answers = [old, old, ConnectionError(), new]

    def fetch():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    def rotate(_):
        server.set_password("worker", "new-password")
        server.execute(DROP_CONNECTIONS.replace("current_database()", "'worker'"))

    use_conninfo(stage, fetch)
    stage.run("a")
    stage.site.inject("post", rotate)
    stage.send("b")
    stage.invoke()
    assert (stage.state("b"), stage.seen(), answers) == ("succeeded", (2, 2), [])
