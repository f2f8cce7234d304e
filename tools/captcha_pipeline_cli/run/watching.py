"""Shows a filing's progress until it has ended."""

from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_client.batches import Filing
from captcha_pipeline_hosts.local.resources import SIGNAL_CHECK


def watch(filing: Filing) -> None:
    """For jobs that run in this process."""
    said: set[str] = set()
    with progress("Ended", filing.progress().total) as show_progress:
        while not filing.wait(SIGNAL_CHECK):
            now = filing.progress()
            show_progress(now.ended)
            news = [f"{one.text} {one.remedy}" for one in now.obstacles if one.cause == "paused"]
            if now.is_stopping:
                news = ["Letting the jobs in flight finish. Another Ctrl-C stops at once, and may leave some unknown."]
            for line in news:
                if line not in said:
                    note(line)
            said = set(news)
