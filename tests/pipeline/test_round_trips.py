"""What a job asks of the database, counted on the wire, and what the server can log of it."""

import json

import pytest

from captcha_pipeline.model.delivery import Delivery
from tests.support.database_relay import relay


@pytest.mark.parametrize("target", [{}, {"max_concurrent": 1, "record_days": 7}], ids=["plain", "seated and recorded"])
def test_a_job_makes_eight_round_trips_however_it_starts(make_rig, migrated_conninfo, target):
    with relay(migrated_conninfo) as wire:
        rig = make_rig(conninfo=wire.conninfo, target=target)
        pipeline = rig.pipeline
        before = wire.round_trips
        rig.deliver(rig.site.job("by its message"))
        by_its_message = wire.round_trips - before
        pipeline.process(Delivery("m", json.dumps(rig.site.job("from the backlog"))), may_start=False)
        before = wire.round_trips
        pipeline.run_next()
        assert (by_its_message, wire.round_trips - before, len(rig.site.accepted())) == (8, 8, 2)


def test_no_field_value_is_in_the_text_of_a_statement(rig):
    """The server logs that text when the statement fails."""
    assert rig.pipeline
    rig.sql(
        """CREATE TABLE texts (text text);
           CREATE FUNCTION keep_text() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN INSERT INTO texts VALUES (current_query()); RETURN NULL; END $$;
           CREATE TRIGGER kept AFTER INSERT ON captcha_bodies EXECUTE FUNCTION keep_text()"""
    )
    rig.deliver(rig.site.job("a", fields={"name": "Private O'Name"}))
    [(text,)] = rig.sql("SELECT text FROM texts")
    assert ("captcha_bodies" in text, "Private" in text) == (True, False)
    assert rig.site.accepted()[0].value("name") == "Private O'Name"
