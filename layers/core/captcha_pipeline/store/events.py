"""The outbox: adding to it, reading it in order, and keeping track of what a bus has taken.

The migration's triggers write `Job ended` and `Message rejected`, and number every event at its commit.
"""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from psycopg.rows import DictRow
from pydantic_core import to_jsonable_python

from captcha_pipeline.model.events import CheckChanged
from captcha_pipeline.store import dead_letters
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.upkeep import HISTORY_KEPT

Event = dict[str, Any]  # as JSON

_COLUMNS = "event_id, kind, at, detail, metadata"
_PUBLISHER_LEASE = timedelta(seconds=30)
_PRUNED_AT_ONCE = 20_000


@dataclass(frozen=True)
class Page:
    events: list[Event]
    pruned_through: int
    latest: int


def add(tx: Transaction, event: CheckChanged) -> None:
    detail = event.model_dump_json(exclude={"kind"})
    tx.queue("INSERT INTO captcha_events (kind, detail) VALUES (%s, %s)", [event.kind, detail])


def read(tx: Transaction, after: int, limit: int) -> Page:
    rows = tx.fetch(
        f"SELECT {_COLUMNS} FROM captcha_events WHERE event_id > %s ORDER BY event_id LIMIT %s", [after, limit]
    )
    # Second, so that it knows of any pruning that the rows above were subject to.
    [ends] = tx.fetch(
        "SELECT through, greatest(through, (SELECT max(event_id) FROM captcha_events)) AS latest"
        " FROM captcha_events_pruned"
    )
    return Page([_event(row) for row in rows], ends["through"], ends["latest"])


def take_unpublished(tx: Transaction, limit: int) -> list[Event]:
    """No other publisher takes these for a while. Unless they are marked as published, they are then due again."""
    rows = tx.fetch(
        f"""UPDATE captcha_events SET publish_at = clock_timestamp() + %s WHERE event_id = ANY(ARRAY(
                SELECT event_id FROM captcha_events WHERE publish_at <= statement_timestamp()
                ORDER BY publish_at LIMIT %s FOR NO KEY UPDATE SKIP LOCKED))
            RETURNING {_COLUMNS}""",
        [_PUBLISHER_LEASE, limit],
    )
    return [_event(row) for row in sorted(rows, key=lambda row: row["event_id"])]


def mark_published(tx: Transaction, event_ids: list[int]) -> None:
    tx.queue("UPDATE captcha_events SET publish_at = NULL WHERE event_id = ANY(%s::bigint[])", [event_ids])


def oldest_unpublished_seconds(tx: Transaction) -> float:
    [oldest] = tx.fetch(
        """SELECT extract(epoch FROM clock_timestamp() - min(at))::float AS seconds
           FROM captcha_events WHERE publish_at IS NOT NULL"""
    )
    return oldest["seconds"] or 0.0


def prune(tx: Transaction) -> None:
    """Only from the start of the stream, so that what is kept has no holes. Old discards go with it."""
    dead_letters.prune(tx)
    tx.queue(
        """WITH first_kept AS (SELECT event_id FROM captcha_events WHERE at >= now() - %s ORDER BY event_id LIMIT 1),
           gone AS (
               DELETE FROM captcha_events WHERE event_id = ANY(ARRAY(
                   SELECT event_id FROM captcha_events
                   WHERE event_id < coalesce((SELECT event_id FROM first_kept), 9223372036854775807)
                   ORDER BY event_id LIMIT %s))
               RETURNING event_id)
           UPDATE captcha_events_pruned SET through = (SELECT max(event_id) FROM gone)
           WHERE through < (SELECT max(event_id) FROM gone)""",
        [HISTORY_KEPT, _PRUNED_AT_ONCE],
    )


def _event(row: DictRow) -> Event:
    event = {"event_id": row["event_id"], "kind": row["kind"], "at": to_jsonable_python(row["at"]), **row["detail"]}
    if row["kind"] in ("Job ended", "Message rejected"):
        event["metadata"] = json.loads(row["metadata"] or "null")
    return event
