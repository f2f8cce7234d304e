"""What the fixture gives a test: the real worker and database, between a simulated provider and a simulated site."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from uuid import UUID

import tomlkit

from captcha_pipeline import Folder, Pipeline, load_settings
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.operations.job_decisions import Resolve
from captcha_pipeline.operations.operation import Operation
from captcha_pipeline.operations.pauses import Pause, Resume
from captcha_pipeline_client import Client
from captcha_pipeline_hosts.local.pullers import Pullers
from captcha_pipeline_hosts.local.resources import open_database, sweeping
from captcha_pipeline_testing.simulators import Fault, Reset, SimulatedProvider, SimulatedSite, Status

JobId = str | int | UUID
_TIMING = {"first_wait": 0.01, "poll_interval": 0.02, "retry_delay": 0.05, "sweep_interval": 0.05}


@dataclass(frozen=True)
class Submission:
    """A post that the site accepted."""

    job_id: str | None
    fields: dict[str, str | list[str]]  # a list where the name was sent more than once
    files: dict[str, list[str]]  # the names of each control's files


@dataclass
class RunningPipeline:
    client: Client
    site: SimulatedSite
    provider: SimulatedProvider
    database_url: str  # with `config` and `files_dir`, for a client in another process
    config: Path
    files_dir: Path
    _pipeline: Pipeline

    @property
    def pageurl(self) -> str:
        """A form with a reCAPTCHA, which takes fields of any name."""
        return f"{self.site.url}/recaptcha_v2"

    def add_file_control(self, name: str) -> None:
        """Gives the form a control for attachments."""
        self.site.more_controls += f'<input type="file" name="{escape(name)}" multiple>'

    def fail(self, job_id: JobId | None = None, message: str = "The form was refused.") -> None:
        """The site refuses the next post, or that job's next, in these words. The job fails as `post_invalid`."""
        self._meet_next_post(job_id, Status(422, f'<p class="invalid">{escape(message)}</p>'))

    def leave_unknown(self, job_id: JobId | None = None) -> None:
        """The site accepts the next post, or that job's next, but its reply is lost. The job ends `unknown`."""
        self._meet_next_post(job_id, Reset(after=True))

    def resolve(self, job_id: JobId, *, posted: bool) -> None:
        """Settles an `unknown` job as an operator would. It then has succeeded, or failed."""
        self._perform(Resolve(job_id=str(job_id), decision="posted" if posted else "not_posted"))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Jobs that are sent within the block wait until its end."""
        self._perform(Pause())
        try:
            yield
        finally:
            self._perform(Resume())

    def submissions(self, job_id: JobId | None = None) -> list[Submission]:
        return [
            Submission(
                post.job_id,
                {
                    name: values[0] if len(values) == 1 else values
                    for name, values in post.fields.items()
                    if name not in post.files and name != "csrf_token" and not name.endswith("-response")
                },
                {control: [name for name, _ in files] for control, files in post.files.items()},
            )
            for post in self.site.accepted(None if job_id is None else str(job_id))
        ]

    def _meet_next_post(self, job_id: JobId | None, fault: Fault) -> None:
        self.site.inject("post", fault, job_id=None if job_id is None else str(job_id))

    def _perform(self, operation: Operation[Any]) -> None:
        operation.perform(self._pipeline, Deadline.after(10))


@contextmanager
def running_pipeline(database_url: str, folder: Path) -> Iterator[RunningPipeline]:
    config, files_dir = folder / "pipeline.toml", folder / "files"
    files_dir.mkdir()
    with ExitStack() as worker, ExitStack() as simulators:  # they close first, which ends any request that a test holds
        provider = simulators.enter_context(SimulatedProvider())
        site = simulators.enter_context(SimulatedSite(provider))
        config.write_text(tomlkit.dumps(_settings(provider, site)), encoding="utf-8")
        database, pullers = worker.enter_context(open_database(database_url, migrate=False)), Pullers()
        pipeline = Pipeline(
            load_settings(config), database, provider.key, None, pullers, files=Folder(files_dir), pulls=True
        )
        worker.enter_context(pullers.running(pipeline))
        worker.enter_context(sweeping(pipeline))
        simulators.callback(pullers.stop, pipeline)
        client = worker.enter_context(Client.for_database(database_url, config=config, files_dir=files_dir))
        yield RunningPipeline(client, site, provider, database_url, config, files_dir, pipeline)


def _settings(provider: SimulatedProvider, site: SimulatedSite) -> dict[str, Any]:
    target = site.target(strict=False, invalid={"selector": ".invalid"}, message=".invalid")
    return {
        "provider": {"base_url": provider.url, "threads": provider.threads, "submits_per_second": 1000},
        "timing": _TIMING,
        "breakers": {"target_misses": 0},  # a test may spoil any number of jobs without holding the target
        "targets": {"site": target},
    }
