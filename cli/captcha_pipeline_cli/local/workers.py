"""Threads that do for a LocalQueue what Lambda does for SQS."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_cli.local.queue import LocalQueue
from captcha_pipeline_functions.batch import handle_batch


@contextmanager
def local_workers(pipeline: Pipeline, queue: LocalQueue, count: int) -> Iterator[None]:
    """Leaving the block closes the queue, and waits for the jobs in flight."""

    def invoke_until_closed() -> None:
        while record := queue.receive():
            response = handle_batch({"Records": [record]}, lambda: pipeline.settings.function_timeout, pipeline, queue)
            queue.settle(record["receiptHandle"], failed=bool(response["batchItemFailures"]))

    threads = [threading.Thread(target=invoke_until_closed, name="handler", daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        queue.close()
        for thread in threads:
            thread.join()
