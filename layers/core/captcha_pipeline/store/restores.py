"""Notices a database that has lost its latest jobs, as one restored from a backup has.

Each end of a job has an event, so the latest event's id says how far a database has come. A host keeps the highest id
that it has seen somewhere else. These take a bare connection, since they run before a new one is used for anything.
"""

from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.lanes import PAUSE_GATE
from captcha_pipeline.store.connection import Connection
from captcha_pipeline.store.gates import UNTIL_RESUMED
from captcha_pipeline.store.transaction import ADMISSION_LOCK, BEGIN

BEHIND = (
    "the database is behind what this stack has already done, as after a restore from a backup, so jobs that were "
    'filed since could be posted again. Follow "Restoring the database" in the runbook before you resume.'
)
_ID_GAP = 1_000_000  # past the events that came after the host last looked, so that no subscriber sees an id twice
_LATEST = """SELECT greatest((SELECT max(event_id) FROM captcha_events), (SELECT through FROM captcha_events_pruned),
                             (SELECT max(seen_event_id) FROM captcha_restores)) AS id"""
# A snapshot or a replica is another run of a server, and a dump is loaded into other files.
_INCARNATION = "concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath('captcha_events'))"
_CHECK_HOLDS = "150 seconds"  # two sweeps. A host that has gone on with another database no longer renews it


def latest_event_id(connection: Connection) -> int:
    [latest] = connection.execute(_LATEST).fetchall()
    return int(latest["id"])


def pause_if_behind(connection: Connection, seen: int) -> bool:
    """Whether it paused. It does so once for each loss, so that `resume` holds."""
    if (found := latest_event_id(connection)) >= seen:
        return False
    connection.execute(f"{BEGIN}; SET LOCAL idle_in_transaction_session_timeout = '5s'")  # Lambda may freeze us
    connection.execute(f"SELECT pg_advisory_xact_lock({ADMISSION_LOCK})")
    note = "INSERT INTO captcha_restores (seen_event_id, found_event_id) VALUES (%s, %s) ON CONFLICT DO NOTHING"
    if is_news := connection.execute(note, [seen, found]).rowcount > 0:
        connection.execute(
            """INSERT INTO captcha_gates (key, until, reason, detail) VALUES (%s, %s, %s, %s) ON CONFLICT (key)
               DO UPDATE SET until = excluded.until, reason = excluded.reason, detail = excluded.detail""",
            [PAUSE_GATE, UNTIL_RESUMED, Reason.PAUSED, BEHIND],
        )
        connection.execute(
            "SELECT setval('captcha_event_ids', greatest(%s, nextval('captcha_event_ids')))", [seen + _ID_GAP]
        )
    connection.execute("COMMIT")
    return is_news


def note_check(connection: Connection, host: str, seen: int) -> None:
    """After `pause_if_behind` on this connection, so that the host's other processes need not repeat it."""
    connection.execute(
        f"""INSERT INTO captcha_restore_checks VALUES (%s, {_INCARNATION}, %s, now()) ON CONFLICT (host) DO UPDATE
            SET incarnation = excluded.incarnation, seen_event_id = excluded.seen_event_id, at = excluded.at""",
        [host, seen],
    )


def recently_checked_against(connection: Connection, host: str) -> int | None:
    """The event that the host has just compared this very database with, or None if it has not."""
    checks = connection.execute(
        f"""SELECT seen_event_id FROM captcha_restore_checks
            WHERE host = %s AND incarnation = {_INCARNATION} AND at > now() - interval '{_CHECK_HOLDS}'""",
        [host],
    ).fetchall()
    return int(checks[0]["seen_event_id"]) if checks else None
