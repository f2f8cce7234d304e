"""Reads a database that lacks migrations and leaves it as it was, so that an earlier release can go on using it."""

from collections.abc import Callable
from typing import Concatenate

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.store.database import Connection
from captcha_pipeline.store.migrate import appear_upgraded
from captcha_pipeline.store.store import P, Store, T
from captcha_pipeline.store.transaction import Transaction


class Onlooker(Store):
    """Every transaction is rolled back."""

    def run(
        self, deadline: Deadline, step: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def look(connection: Connection) -> T:
            tx = Transaction(connection, self.settings, can_wake=False)
            tx.flush()
            appear_upgraded(connection)
            return step(tx, *args, **kwargs)

        return self.database.run(look, deadline)
