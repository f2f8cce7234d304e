"""What a stack and a local database have in common: each performs the same operations."""

import logging
from collections.abc import Iterator
from typing import Protocol

from captcha_pipeline.operations.job_queries import MAX_PAGE, JobPage, List
from captcha_pipeline.operations.operation import A, Operation

# What a person who is waiting may want to know. The command line shows these lines on standard error.
notices = logging.getLogger("captcha_pipeline_client")


class Backend(Protocol):
    def perform(self, operation: Operation[A]) -> A:
        """Raises Refused, DatabaseUnavailable or UserError."""


def pages(backend: Backend, query: List) -> Iterator[JobPage]:
    """Each answer to the query, to its last page."""
    after: int | None = query.after
    while after is not None:
        page = backend.perform(query.model_copy(update={"after": after, "limit": MAX_PAGE}))
        yield page
        after = page.next
