"""Puts a job's attachments in the form's file controls."""

import mimetypes
from collections.abc import Mapping
from functools import cache
from pathlib import PurePosixPath

from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.attachments import Attachment
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.control_names import Names
from captcha_pipeline.sites.forms.controls import Control
from captcha_pipeline.sites.forms.entries import NO_FILE, Upload

Contents = Mapping[Attachment, bytes]
_OTHER_SPELLINGS = {  # that sites write in `accept`
    "application/xml": "text/xml",
    "application/x-zip-compressed": "application/zip",
    "audio/mp3": "audio/mpeg",
    "audio/x-m4a": "audio/mp4",
    "image/jpg": "image/jpeg",
    "image/pjpeg": "image/jpeg",
    "text/rtf": "application/rtf",
}


def attach(
    names: Names, files: Mapping[str, tuple[Attachment, ...]], contents: Contents | None
) -> tuple[dict[str, tuple[Upload, ...]], list[str]]:
    """The files by their control's name, and the keys that mean no file control. Raises Permanent."""
    uploads: dict[str, tuple[Upload, ...]] = {}
    unknown: list[str] = []
    labelled: set[Control | str] = set()
    for key, attachments in files.items():
        meant = names.find(key, "files")
        inputs = [control for control in names.groups[meant.name] if control.kind == "file"] if meant else []
        if not (meant and inputs):
            unknown.append(key)
            continue
        if (meant.control or meant.name) in labelled or meant.name in labelled:
            raise bad_file(key, "means the same control as another key. Keep one; a list gives several files.")
        labelled.add(meant.control or meant.name)
        _require_fit(key, [meant.control] if meant.control else inputs, attachments)
        uploads[meant.name] = uploads.get(meant.name, ()) + as_uploads(attachments, contents)
    return uploads, unknown


def as_uploads(attachments: tuple[Attachment, ...], contents: Contents | None) -> tuple[Upload, ...]:
    """Without `contents`, as in a dry run, the files are empty."""
    return tuple(
        Upload(file.name, _content_type(file.name), b"" if contents is None else contents[file]) for file in attachments
    )


def bad_file(key: str, problem: str) -> Permanent:
    return Permanent(Reason.BAD_FILE, f"files.{printable(key)} {problem}")


def _require_fit(key: str, inputs: list[Control], attachments: tuple[Attachment, ...]) -> None:
    if len(attachments) > len(inputs):
        if "multiple" not in inputs[0].attributes:
            raise bad_file(key, f"gives {len(attachments)} files, and the form takes {len(inputs)} there.")
        inputs = inputs[:1] * len(attachments)
    for control, attachment in zip(inputs, attachments, strict=False):
        accept = control.attributes.get("accept", "")
        if not _accepts(accept, attachment.name):
            raise bad_file(key, f"is a kind of file that its control does not accept. It takes {printable(accept)}.")


def _accepts(accept: str, file_name: str) -> bool:
    """As in browsers, what is neither an extension nor a media type is passed over."""
    given = (kind.partition(";")[0].strip().lower() for kind in accept.split(","))
    kinds = {_usual_spelling(kind) for kind in given if kind.startswith(".") or "/" in kind}
    own = _usual_spelling(_content_type(file_name))
    by_type = kinds & {own, f"{own.partition('/')[0]}/*", "*/*"}
    return not kinds or bool(by_type) or file_name.lower().endswith(tuple(kinds))


def _usual_spelling(media_type: str) -> str:
    return _OTHER_SPELLINGS.get(media_type, media_type).replace("/x-", "/")


def _content_type(file_name: str) -> str:
    extension = PurePosixPath(file_name).suffix.lower()
    if known := _pythons_types().get(extension):
        return known
    # Late, since the import is slow. Its table is far longer than Python's, but wrong for .xml and .mp4.
    import mime_enum  # type: ignore[import-untyped]

    return str(mime_enum.from_extension(extension) or NO_FILE.content_type)


@cache
def _pythons_types() -> dict[str, str]:
    """Not the system's table, so that every worker sends the same."""
    return mimetypes.MimeTypes().types_map[True]
