"""A client's ways to a pipeline: one to send jobs, one to put their files, and one to read outcomes."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from uuid import uuid4

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings, load_settings
from captcha_pipeline.model.delivery import Delivery, Retry
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database
from captcha_pipeline.store.migrate import require_current_schema
from captcha_pipeline_client.application.messages import FileStore
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.job_queue import Accepted, JobQueue, NotSent, Outgoing
from captcha_pipeline_client.backends.local import Local
from captcha_pipeline_hosts.local.resources import open_database

_RECORDED_AT_ONCE = 100


@dataclass
class Links:
    name: str  # the same for every client of one pipeline
    queue: JobQueue | None
    files: FileStore | None
    reader: Backend | None
    knows_targets: bool = False  # the reader has the pipeline's settings
    exits: ExitStack = field(default_factory=ExitStack)


def to_stack(name: str, profile: str | None, region: str | None) -> Links:
    from captcha_pipeline_client.backends.stack import Stack  # late: boto3 is slow to import

    stack = Stack(name, profile, region, only_reads=True)
    files = stack.bucket if stack.output("AttachmentsBucket") else None
    return Links(stack.required("QueueUrl"), stack.job_queue, files, stack, knows_targets=True)


def to_queue(url: str, bucket: str | None, files_dir: str | Path | None) -> Links:
    return Links(url, _queue_at(url), _file_store(bucket, files_dir), None)


def to_database(
    url: str, queue_url: str | None, config: str | Path | None, bucket: str | None, files_dir: str | Path | None
) -> Links:
    settings = load_settings(Path(config)) if config else Settings()
    exits = ExitStack()
    database = exits.enter_context(open_database(url, migrate=False))
    queue = _queue_at(queue_url) if queue_url else _Postgres(database, settings) if config else None
    return Links(
        queue_url or url, queue, _file_store(bucket, files_dir), Local(database, settings), bool(config), exits
    )


def _queue_at(url: str) -> JobQueue:
    if not url.startswith("amqp"):
        from captcha_pipeline_client.backends.sqs_queue import SqsJobQueue

        return SqsJobQueue.at(url)
    if not find_spec("pika"):
        raise UserError("RabbitMQ needs the rabbitmq extra. Install captcha-pipeline[rabbitmq].")
    from captcha_pipeline_client.backends.amqp_queue import Broker

    return Broker(url)


def _file_store(bucket: str | None, files_dir: str | Path | None) -> FileStore | None:
    if bucket and files_dir:
        raise UserError("Give either bucket or files_dir: the workers read attachments from one place.")
    if bucket:
        from captcha_pipeline_client.backends.bucket import UploadBucket

        return UploadBucket(bucket)
    return _SharedFolder(Path(files_dir)) if files_dir else None


class _SharedFolder:
    """The workers' --files-dir. A file lies under its digest, so a later one of the same name cannot replace it."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise UserError(f"files_dir: {root} is no folder. Give the folder that the workers read.")
        self._root = root

    def path_for(self, name: str, sha256: str) -> str:
        return f"sha256/{sha256}/{name}"

    def put(self, name: str, sha256: str, content: bytes) -> None:
        path = self._root / self.path_for(name, sha256)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(uuid4().hex)  # a worker may be reading the same file for another job
        draft.write_bytes(content)
        draft.replace(path)


class _Postgres:
    """Records jobs as a worker does with its messages. The workers take their jobs from Postgres in any case."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._pipeline = Pipeline(settings, database, "", send_wakes=None)

    def send(self, messages: Iterable[Outgoing], target_of: object) -> Iterator[Accepted]:
        require_current_schema(self._database, patience=3)
        rest = iter(messages)
        while batch := list(islice(rest, _RECORDED_AT_ONCE)):
            deliveries = [Delivery(uuid4().hex, message.body, can_wait=False) for message in batch]
            refused = {}
            for message, delivery, outcome in zip(batch, deliveries, self._pipeline.take_in(deliveries), strict=True):
                if isinstance(outcome, Retry):
                    refused[message.job_id] = "not recorded"
                else:
                    yield Accepted(message.job_id, delivery.message_id)
            if refused:
                raise NotSent(f"Postgres did not record job {next(iter(refused))}. The log says why.", refused)
