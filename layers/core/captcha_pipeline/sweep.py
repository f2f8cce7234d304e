"""One pass over whatever no worker is looking after."""

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.secret import Secret
from captcha_pipeline.model.states import Reason
from captcha_pipeline.provider.client import Kind, Provider, ProviderReply, ThreadsInfo
from captcha_pipeline.rules.admission import ACCOUNT_GATE, PROVIDER_GATE
from captcha_pipeline.store import Store, backlog, gates, upkeep

_TASK_HAS_ENDED = (Kind.OK, Kind.TASK_OVER, Kind.PERMANENT)


def sweep(store: Store, key: Secret, deadline: Deadline) -> None:
    shut = store.run(deadline, gates.shut_now)
    if ACCOUNT_GATE in shut and shut[ACCOUNT_GATE].reason is Reason.NO_KEY and key.refresh():
        store.run(deadline, gates.lift, ACCOUNT_GATE, Reason.NO_KEY)
    while store.run(deadline, upkeep.handle_overdue) and deadline.left:
        pass
    store.run(deadline, backlog.wake_what_fits)
    store.run(deadline, upkeep.prune)
    if ACCOUNT_GATE not in shut and PROVIDER_GATE not in shut:
        # Last, and for a while only, so that a slow provider holds nothing else up.
        _watch_orphans(store, key, deadline.within(min(deadline.left / 2, store.settings.timing.http_timeout)))


def _watch_orphans(store: Store, key: Secret, deadline: Deadline) -> None:
    def provider() -> Provider:
        return Provider(store.settings.provider.base_url, key.get(), store.settings.timing.http_timeout)

    if (unknown := store.run(deadline, upkeep.take_unknown_submits)) and key.get():
        info = provider().threads_info(deadline)
        if not isinstance(info, ThreadsInfo):
            if _must_stop(store, key, info, deadline):
                return
        elif idle := unknown[: max(len(unknown) - info.working, 0)]:  # no more than `working` of them can be running
            store.run(deadline, upkeep.free_slots, idle)
    while deadline.left and (orphan := store.run(deadline, upkeep.take_orphan)) and key.get():
        reply = provider().poll(orphan["task_id"], deadline)
        if reply.kind in _TASK_HAS_ENDED:  # the token is dropped: the session that it was meant for is gone
            store.run(deadline, upkeep.free_slots, [orphan["slot_id"]])
        elif _must_stop(store, key, reply, deadline):
            return


def _must_stop(store: Store, key: Secret, reply: ProviderReply, deadline: Deadline) -> bool:
    detail = f"the provider answered {reply.code}"
    if reply.kind is Kind.ACCOUNT and key.get() == key.refresh():
        store.run(deadline, gates.shut, ACCOUNT_GATE, Reason.ACCOUNT_ERROR, f"{detail}. Fix the key, then resume.")
    elif reply.retry_after:
        store.run(deadline, gates.shut, PROVIDER_GATE, Reason.PROVIDER_BUSY, detail, reply.retry_after)
    return reply.kind in (Kind.ACCOUNT, Kind.BUSY) or bool(reply.retry_after)
