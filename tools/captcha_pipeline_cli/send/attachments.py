"""Puts the jobs' files in a stack's bucket, before any message names them."""

from collections.abc import Iterable

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.attachments import MAX_ATTACHED_BYTES, FileRefused
from captcha_pipeline.model.job import Job
from captcha_pipeline.sites.attachments import Folder, read_checked
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_client.backends.aws_errors import explained
from captcha_pipeline_client.backends.stack import USUAL, Stack
from captcha_pipeline_functions.attachments import digest_key


@explained()
def upload_attachments(jobs: Iterable[Job], folder: Folder, stack: Stack, *, bar: bool) -> None:
    """Each content goes once, and goes even if it is there, which restarts its expiry. Raises UserError."""
    by_digest = {
        attachment.sha256: attachment
        for job in jobs
        for attachments in job.files.values()
        for attachment in attachments
        if attachment.sha256
    }
    if not by_digest:
        return
    if not (bucket := stack.output("AttachmentsBucket")):
        fix = "Set attachments = true under [aws], and deploy again."
        raise UserError(f"{stack.name} has no bucket for the jobs' files, so no job was sent. {fix}")
    s3 = stack.session.client("s3", config=USUAL)
    with progress("Uploaded", len(by_digest), bar=bar) as show_progress:
        for done, (digest, attachment) in enumerate(by_digest.items(), 1):
            try:
                content = read_checked(attachment, folder, MAX_ATTACHED_BYTES, Deadline.after(0))
            except FileRefused as refusal:
                raise UserError(f"{printable(attachment.path)} {refusal}\nNo job was sent.") from None
            s3.put_object(Bucket=bucket, Key=digest_key(digest), Body=content)
            show_progress(done)
