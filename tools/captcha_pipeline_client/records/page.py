"""Filing records as one HTML page that needs nothing else, and prints each record on a sheet of its own."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.version import __version__
from captcha_pipeline.operations.filing_records import FilingRecord
from captcha_pipeline_client.records.facts import facts_of, headline, when

_MARK = b'<meta name="generator" content="captcha-pipeline'


def record_page(records: Sequence[FilingRecord]) -> str:
    """Several records get a list of contents first."""
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(facts=facts_of, headline=headline, when=when)
    return templates.get_template("records.html").render(records=records, version=__version__, now=datetime.now(UTC))


def write_record_page(path: Path, records: Sequence[FilingRecord]) -> None:
    """It replaces an earlier page of records, and no other file."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path}: the record is a web page, so end its name in .html. A browser prints it to PDF.")
    try:
        if path.exists() and _MARK not in path.read_bytes()[:1000]:
            raise UserError(f"{path} exists and is no filing record, so it is left as it is. Give another name.")
        path.write_text(record_page(records), encoding="utf-8", errors="replace")
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
