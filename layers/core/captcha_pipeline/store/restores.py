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
