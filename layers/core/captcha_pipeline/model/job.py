"""The job message."""

import json
from collections import Counter
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import Model, Problem, Selector, printable, problems_in
from captcha_pipeline.model.attachments import Files
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.envelopes import BASE64_OBJECT_STARTS, ENCODED_AS_BASE64, envelope_of
from captcha_pipeline.model.id_free_content import IdFreeContent
from captcha_pipeline.model.job_values import (
    Fraction,
    holds_a_huge_integer,
    read_field_value,
    read_job_id,
    read_metadata,
)

MAX_JOB_BYTES = 256 * 1024  # as compact JSON
MAX_MESSAGE_BYTES = 1024 * 1024  # as sent; SQS's own limit
_WAKE_KEY = "_wake"
_NORMAL_FORM = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"), sort_keys=True)
ONLY_FOR_TYPES = {
    "invisible": (CaptchaType.RECAPTCHA_V2,),
    "action": (CaptchaType.RECAPTCHA_V3, CaptchaType.TURNSTILE),
    "image_selector": (CaptchaType.IMAGE,),
}


class InvalidJob(Exception):
    """Names the job, the keys and the fixes, but no value."""

    def __init__(self, problems: list[Problem], job_id: str | None = None, metadata_json: str | None = None) -> None:
        text = "; ".join(map(str, problems[:10]))
        super().__init__(f"job {job_id}: {text}" if job_id else text)
        self.problems = problems
        self.job_id = job_id
        self.metadata_json = metadata_json  # where that key was valid, so that the sender can tell which job it was

    def __reduce__(self) -> tuple[Any, ...]:
        """A task queue or a process pool passes an exception on by pickling it."""
        return InvalidJob, (self.problems, self.job_id, self.metadata_json)


def _normal_form(data: Any) -> str:
    text = _NORMAL_FORM.encode(data)
    return text.replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")  # SQS refuses these two unescaped


@lru_cache(maxsize=256)  # the jobs of a file mostly share their page
def normal_url(text: str) -> str:
    """Its path and query stay as they were spelt, since a signed address is good in no other spelling."""
    return Url.parse(text).as_written


@lru_cache(maxsize=256)
def _hashed_url(text: str) -> str:
    """Spellings of one address are one content."""
    return str(Url.parse(text))


JobId = Annotated[str, PlainValidator(read_job_id)]
UrlText = Annotated[str, AfterValidator(lambda text: normal_url(text.strip()))]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
FieldValue = Annotated[Any, PlainValidator(read_field_value)]  # text, a tuple of texts, a bool or None (leave out)


class Job(Model):
    job_id: JobId
    pageurl: UrlText = Field(repr=False)
    type: CaptchaType = CaptchaType.RECAPTCHA_V2
    sitekey: Name | None = None
    googlekey: Name | None = Field(default=None, exclude=True, repr=False)  # another spelling of sitekey
    submit_url: UrlText | None = Field(default=None, repr=False)
    form: Selector | None = None
    fields: dict[Annotated[str, StringConstraints(min_length=1)], FieldValue] = Field(default_factory=dict, repr=False)
    # Fields as number and date controls take them: 1795.50 for "1,795.50". They add nothing to the job's content.
    plain_fields: dict[str, str] = Field(default_factory=dict, repr=False)
    token_field: Name | None = None
    invisible: bool = False
    action: Name | None = None
    image_selector: Selector | None = None
    not_after: datetime | None = None
    files: Files = Field(default_factory=dict, repr=False)
    metadata: Annotated[Any, PlainValidator(read_metadata)] = Field(default=None, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _merge_spellings(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
        if "googlekey" in given and given.setdefault("sitekey", given["googlekey"]) != given.pop("googlekey"):
            raise ValueError("googlekey and sitekey are one key, and they differ. Keep one.")
        return given

    @field_validator("not_after", mode="plain")
    @classmethod
    def _require_a_zone(cls, value: Any) -> datetime:
        try:
            moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
            if moment.tzinfo and 1970 <= (moment := moment.astimezone(UTC)).year < 9999:
                return moment
        except (TypeError, ValueError, OverflowError):
            pass
        raise ValueError("should be a time with its zone, such as 2027-06-30T17:00:00Z")

    @model_validator(mode="after")
    def _refuse_keys_of_other_types(self) -> Self:
        for key, types in ONLY_FOR_TYPES.items():
            if getattr(self, key) and self.type not in types:
                raise ValueError(f"{key} is only for type {' or '.join(types)}. Set that type, or remove the key.")
        if self.type is CaptchaType.IMAGE and not (self.image_selector and self.token_field):
            raise ValueError("type image needs image_selector (the picture) and token_field (where the answer goes)")
        return self

    @cached_property
    def body(self) -> str:
        """The message in its normal form."""
        beside = {} if self.metadata is None else {"metadata": self.metadata}
        if self.plain_fields:
            beside["plain_fields"] = self.plain_fields
        beside |= {key: url for key, url in self._urls.items() if url != _hashed_url(url)}
        if self.type is CaptchaType.RECAPTCHA_V2 and "type" in self.model_fields_set:  # it overrides its target's
            beside["type"] = self.type
        if None in self.fields.values():
            beside["fields"] = self.fields
        return _normal_form(json.loads(self._content) | beside) if beside else self._content

    @cached_property
    def _content(self) -> str:
        """It leaves defaults out, so a key added later changes no stored hash."""
        data = self.model_dump(exclude_defaults=True, exclude={"not_after", "metadata", "plain_fields"})
        data |= {key: _hashed_url(url) for key, url in self._urls.items()}
        if None in self.fields.values():  # stored hashes have false for null
            data["fields"] = {name: False if value is None else value for name, value in self.fields.items()}
        if self.not_after:
            data["not_after"] = self.not_after.isoformat()
        return _normal_form(data)

    @property
    def _urls(self) -> dict[str, str]:
        return {"pageurl": self.pageurl} | ({"submit_url": self.submit_url} if self.submit_url else {})

    @property
    def metadata_json(self) -> str | None:
        return None if self.metadata is None else _normal_form(self.metadata)

    @cached_property
    def content_hash(self) -> str:
        return sha256(self._content.encode()).hexdigest()

    @property
    def id_free_content(self) -> IdFreeContent:
        return IdFreeContent.of(self._content, self.job_id)


class Message(NamedTuple):
    job: Job
    wake: int | None  # the generation, if the pipeline itself sent this


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidJob([Problem((key,), "is given twice. Keep one; a list repeats a field.")])
    return data


def _refuse_constant(name: str) -> None:
    raise InvalidJob([Problem((), f"{name} is not JSON. Quote it, or write null.")])


JSON_DECODER = json.JSONDecoder(parse_float=Fraction, parse_constant=_refuse_constant, object_pairs_hook=_object)


def parse_job(data: Any) -> Job:
    """Validates a decoded message. Raises InvalidJob."""
    job = _validate(data)
    if job.job_id != job.job_id.strip():
        problem = Problem(("job_id",), "has a space at its start or end, so it would be another job. Remove the space.")
        raise _invalid([problem], data)
    if job.metadata and holds_a_huge_integer(job.metadata):
        problem = Problem(("metadata",), "holds a whole number of over 64 bits, which no event can carry. Quote it.")
        raise _invalid([problem], data)
    return job


def parse_message(body: str | bytes) -> Message:
    """Validates a queue message. Raises InvalidJob."""
    data = _decode(body)
    if envelope := envelope_of(data):
        raise _invalid([Problem((), envelope.advice)], envelope.content)
    if (wake := data.pop(_WAKE_KEY, None) if isinstance(data, dict) else None) is None:
        return Message(parse_job(data), None)
    if not (type(wake) is int and 0 <= wake < 2**31):
        raise InvalidJob([Problem((_WAKE_KEY,), "is the pipeline's own key. Remove it.")])
    return Message(_validate(data), wake)


def parse_stored(body: str) -> Job:
    """A job that was taken in once. It runs even if `parse_job` has become stricter since. Raises InvalidJob."""
    return _validate(_decode(body))


def _decode(body: str | bytes) -> Any:
    if len(body) > MAX_MESSAGE_BYTES:
        raise InvalidJob([Problem((), "the message is larger than the limit of 1 MiB. Shorten its fields.")])
    try:
        return JSON_DECODER.decode((body.decode() if isinstance(body, bytes) else body).removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        if error.doc.startswith(BASE64_OBJECT_STARTS):
            raise InvalidJob([Problem((), ENCODED_AS_BASE64)]) from None
        raise InvalidJob([Problem((), f"not JSON: {error}. Send one JSON object a message.")]) from None
    except (ValueError, RecursionError):
        raise InvalidJob([Problem((), "not UTF-8 JSON of a usual depth and number size.")]) from None


def _validate(data: Any) -> Job:
    try:
        job = Job.model_validate(data)
        if len(job.body.encode()) <= MAX_JOB_BYTES:
            return job
        problems = [Problem((), f"larger than the limit of {MAX_JOB_BYTES // 1024} kB. Shorten its fields.")]
    except ValidationError as error:
        problems = problems_in(error)
    except UnicodeEncodeError:
        problems = [Problem((), "holds half of a surrogate pair, which is no character. Fix the text.")]
    raise _invalid(problems, data)


def _invalid(problems: list[Problem], data: Any) -> InvalidJob:
    """With the id and the metadata, as far as they can be read."""
    given = data if isinstance(data, dict) else {}
    job_id = printable(str(given["job_id"])) if isinstance(given.get("job_id"), str | int) else None
    try:
        metadata = read_metadata(given.get("metadata"))
    except ValueError:
        return InvalidJob(problems, job_id)
    return InvalidJob(problems, job_id, None if holds_a_huge_integer(metadata) else _normal_form(metadata))


def wake_body(body: str, generation: int) -> str:
    """`Job.body` with a generation number added."""
    return f'{{"{_WAKE_KEY}":{generation},{body[1:]}'
