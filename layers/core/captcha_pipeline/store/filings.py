"""Writes the filing record. An attempt's writes travel with those that it makes anyway, and add no round trip."""

import json
from dataclasses import asdict
from datetime import timedelta

from psycopg.rows import DictRow

from captcha_pipeline.model.filing import key_digests
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.store.claims import Claim
from captcha_pipeline.store.transaction import Transaction

NO_RULE_TRIED = ""
_ERASED_AT_ONCE = 5000


def note_post(tx: Transaction, claim: Claim) -> None:
    """Before each post. A later one takes the place of an earlier one."""
    job, sent, target = claim.job, claim.sent, claim.record.target
    if not sent or claim.check_name:
        return
    files = json.dumps([asdict(file) for file in sent.files]) if sent.files else None
    password_keys = json.dumps(sent.password_keys) if sent.password_keys else None
    tx.queue_privately(
        """INSERT INTO captcha_filings VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT (job_id) DO UPDATE
           SET content_hash = excluded.content_hash, posted_at = excluded.posted_at, page = excluded.page,
               account = excluded.account, files = excluded.files, password_keys = excluded.password_keys""",
        [job.job_id, claim.record.content_hash, tx.clock, sent.page, sent.account, files, password_keys],
    )
    if is_a_later_attempt := claim.fence > 1:
        tx.queue("UPDATE captcha_bodies SET reply = NULL WHERE job_id = %s AND reply IS NOT NULL", [job.job_id])
    if is_a_later_attempt or sent.values is not None:
        tx.queue("DELETE FROM captcha_kept_values WHERE job_id = %s", [job.job_id])
    if sent.values is not None:
        drop_at = tx.clock + timedelta(days=tx.settings.targets[target].record_days)
        tx.queue_privately(
            "INSERT INTO captcha_kept_values VALUES (%s, %s, %s, %s, %s)",
            [job.job_id, target, drop_at, json.dumps(list(map(asdict, sent.values))), json.dumps(key_digests(job))],
        )


def note_reply(tx: Transaction, claim: Claim, result: PostResult) -> None:
    """Values that were erased in the meantime get no reply."""
    if claim.reply and claim.sent and claim.sent.values is not None:
        tx.queue_privately(
            "UPDATE captcha_kept_values SET reply = %s, tried_rule = %s WHERE job_id = %s",
            [claim.reply, None if result.receipt else NO_RULE_TRIED, claim.job.job_id],
        )
    if claim.reply and result.verdict is not Verdict.ACCEPTED:
        tx.queue_privately("UPDATE captcha_bodies SET reply = %s WHERE job_id = %s", [claim.reply, claim.job.job_id])


def lacking_receipts(tx: Transaction, rules: dict[str, str], limit: int) -> list[DictRow]:
    """Filed jobs whose kept confirmation has not been read with its target's rule. `rules` is by target."""
    return tx.fetch(
        """SELECT kept.job_id, kept.target, kept.reply
           FROM unnest(%s::text[], %s::text[]) AS now (target, rule)
               JOIN captcha_kept_values kept ON kept.target = now.target
                   AND (kept.tried_rule < now.rule OR kept.tried_rule > now.rule)  -- unlike <>, these use the index
               JOIN captcha_results USING (job_id)
           WHERE kept.drop_at > now() LIMIT %s""",
        [list(rules), list(rules.values()), limit],
    )


def add_receipts(tx: Transaction, found: list[tuple[str, str, str | None]]) -> int:
    """Each is a job's id, the rule that was tried, and what it read. A receipt that a job has already stays."""
    added = []
    for job_id, rule, receipt in sorted(found):
        tx.queue(
            "UPDATE captcha_kept_values SET tried_rule = %s WHERE job_id = %s", [None if receipt else rule, job_id]
        )
        if receipt:
            statement = "UPDATE captcha_results SET receipt = %s WHERE job_id = %s AND receipt IS NULL RETURNING job_id"
            added.append(tx.defer(statement, [receipt, job_id]))
    return sum(len(update.rows) for update in added)


def forget(tx: Transaction, job_ids: list[str]) -> list[DictRow]:
    """Each job's state. One that may still be posted keeps its message, which is the only copy."""
    jobs = tx.fetch(
        "SELECT job_id, state FROM captcha_jobs WHERE job_id = ANY(%s) ORDER BY job_id FOR NO KEY UPDATE", [job_ids]
    )
    done = [job["job_id"] for job in jobs if job["state"] in ("succeeded", "cancelled")]
    tx.queue("DELETE FROM captcha_kept_values WHERE job_id = ANY(%s)", [job_ids])
    tx.queue("DELETE FROM captcha_bodies WHERE job_id = ANY(%s)", [done])
    return jobs


def prune(tx: Transaction) -> None:
    tx.queue(
        """DELETE FROM captcha_kept_values WHERE job_id = ANY(ARRAY(
               SELECT job_id FROM captcha_kept_values WHERE drop_at <= now()
               ORDER BY drop_at LIMIT %s FOR UPDATE SKIP LOCKED))""",
        [_ERASED_AT_ONCE],
    )


def has_expired_values(tx: Transaction) -> bool:
    return bool(tx.fetch("SELECT 1 AS one FROM captcha_kept_values WHERE drop_at <= now() LIMIT 1"))
