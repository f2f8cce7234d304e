from concurrent.futures import ThreadPoolExecutor

import pytest

from captcha_pipeline_cli.local.queue import LocalQueue


@pytest.mark.parametrize("ending", ["recorded", "settled"])
def test_the_next_new_job_waits_for_the_one_before_and_a_wake_does_not(ending):
    read, queue = [], LocalQueue(60, single_file=True)
    queue.send(read.append(body) or body for body in ("first", "second"))
    first = queue.receive()
    with ThreadPoolExecutor(2) as others:
        try:
            queue.send_wakes(["wake"])
            assert others.submit(queue.receive).result(30)["body"] == "wake"
            waiting = others.submit(queue.receive)
            others.submit(queue.recorded).result(30)  # another thread's job frees nothing
            assert (read, waiting.done()) == (["first"], False)

            queue.recorded() if ending == "recorded" else queue.settle(first["receiptHandle"], failed=False)
            assert waiting.result(30)["body"] == "second"
        finally:
            queue.close()
