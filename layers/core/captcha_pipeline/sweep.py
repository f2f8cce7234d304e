"""One pass over whatever no worker is looking after."""

from collections.abc import Callable
from contextlib import suppress

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.failures import Wait
from captcha_pipeline.model.listener import log_unexpected
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.check_sweep import begin_maintenance, run_checks
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.kept_replies import tend_records
from captcha_pipeline.operations.lookups import look_up_due
from captcha_pipeline.operations.notice_delivery import send_heartbeat, send_notices
from captcha_pipeline.provider.client import Kind, Provider, ProviderReply, ThreadsInfo
from captcha_pipeline.provider.key import read_key
from captcha_pipeline.rules.lanes import ACCOUNT_GATE, PROVIDER_GATE, Gate
from captcha_pipeline.store import DatabaseUnavailable, NewerSchema, backlog, events, gates, upkeep


def sweep(pipeline: Context, deadline: Deadline) -> None:
    store, http_timeout = pipeline.store, pipeline.settings.timing.http_timeout
    soon = deadline.within(2 * http_timeout)
    went_well = _apart(begin_maintenance, pipeline, soon)
    shut = store.run(soon, gates.shut_now)
    _look_for_the_key(pipeline, shut.get(ACCOUNT_GATE), soon)
    while store.run(soon, upkeep.handle_overdue) and soon.left:
        pass
    went_well &= _apart(run_checks, pipeline, soon)
    store.run(soon, backlog.wake_what_fits)
    store.run(soon, upkeep.prune)
    store.run(soon, events.prune)
    _apart(tend_records, pipeline, soon.within(2))
    # Calls to others come last, each for a while only, so that a slow one holds nothing else up.
    if ACCOUNT_GATE not in shut and PROVIDER_GATE not in shut:
        with suppress(Wait):  # no key; the next job says so
            _watch_orphans(pipeline, soon.within(min(soon.left / 2, http_timeout)))
    if _apart(send_notices, pipeline, deadline.within(http_timeout)) and went_well:
        _apart(send_heartbeat, pipeline, deadline.within(http_timeout / 2))
    _apart(look_up_due, pipeline, deadline)


def _apart(chore: Callable[[Context, Deadline], object], pipeline: Context, deadline: Deadline) -> bool:
    """Returns whether it went well. A fault in one chore must not keep the others from being done."""
    try:
        chore(pipeline, deadline)
    except (DatabaseUnavailable, NewerSchema):
        raise
    except Exception as error:
        log_unexpected(f"{chore.__name__} failed unexpectedly", error)
        return False
    return True


def _look_for_the_key(pipeline: Context, gate: Gate | None, deadline: Deadline) -> None:
    if gate and gate.reason in (Reason.NO_KEY, Reason.KEY_UNREADABLE):
        with suppress(Wait):
            read_key(pipeline.key, anew=True)
            pipeline.store.run(deadline, gates.lift, ACCOUNT_GATE, gate.reason)


def _watch_orphans(pipeline: Context, deadline: Deadline) -> None:
    store, settings = pipeline.store, pipeline.settings

    def provider() -> Provider:
        return Provider(settings.provider.base_url, read_key(pipeline.key), settings.timing.http_timeout)

    if unknown := store.run(deadline, upkeep.take_unknown_submits):
        info = provider().threads_info(deadline)
        if not isinstance(info, ThreadsInfo):
            if _must_stop(pipeline, info, deadline):
                return
        elif idle := unknown[: max(len(unknown) - info.working, 0)]:  # no more than `working` of them can be running
            store.run(deadline, upkeep.free_slots, idle)
    while deadline.left and (orphan := store.run(deadline, upkeep.take_orphan)):
        reply = provider().poll(orphan["task_id"], deadline)
        if reply.ends_task:  # the token is dropped: the session that it was meant for is gone
            store.run(deadline, upkeep.free_slots, [orphan["slot_id"]])
        elif _must_stop(pipeline, reply, deadline):
            return


def _must_stop(pipeline: Context, reply: ProviderReply, deadline: Deadline) -> bool:
    store, detail = pipeline.store, f"the provider answered {reply.code}"
    if reply.kind is Kind.ACCOUNT and read_key(pipeline.key) == read_key(pipeline.key, anew=True):
        store.run(deadline, gates.shut, ACCOUNT_GATE, Reason.ACCOUNT_ERROR, f"{detail}. Fix the key, then resume.")
    elif reply.retry_after:
        store.run(deadline, gates.shut, PROVIDER_GATE, Reason.PROVIDER_BUSY, detail, reply.retry_after)
    return reply.kind in (Kind.ACCOUNT, Kind.BUSY) or bool(reply.retry_after)
