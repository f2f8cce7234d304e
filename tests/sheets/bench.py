"""Time and peak memory to validate a large job file of each format: python -m tests.sheets.bench [FORMAT...]"""

import csv
import json
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter

ROWS = 100_000
MAX_SECONDS = 10
MAX_MEGABYTES = 200
WORKBOOK_TARGETS = (20, 400)
# In a process of its own, so that the peak is the reader's alone. Linux's getrusage would count the parent's too.
READER = """
import pathlib, re, resource, sys, time
started = time.perf_counter()
from captcha_pipeline_client.sheets import JobFile
jobs = len(JobFile(pathlib.Path(sys.argv[1])))
if sys.platform == "linux":
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) * 1024
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(jobs, time.perf_counter() - started, time.process_time(), peak / 1e6)
"""


class Figures(NamedTuple):
    jobs: int
    seconds: float
    processor_seconds: float
    megabytes: float


def targets(suffix):
    """Seconds and megabytes."""
    return WORKBOOK_TARGETS if suffix in ("xlsx", "ods") else (MAX_SECONDS, MAX_MEGABYTES)


def measure(rows=ROWS, formats=("csv", "jsonl", "json", "xlsx", "ods")):
    """Figures by format. The time includes importing the reader. An .xls cannot hold so many rows."""
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for suffix in formats:
            path = Path(folder, f"jobs.{suffix}")
            write(path, rows)
            jobs, *measured = subprocess.check_output([sys.executable, "-c", READER, path]).split()
            figures[suffix] = Figures(int(jobs), *map(float, measured))
    return figures


def write(path, rows):
    jobs = map(_job, range(rows))
    if workbook := {".xlsx": _write_xlsx, ".ods": _write_ods}.get(path.suffix):
        workbook(path, jobs)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        {".csv": _write_csv, ".jsonl": _write_lines, ".json": _write_list}[path.suffix](file, jobs)


def _job(number):
    fields = {
        "name": f"Zoë {number}",
        "email": f"customer{number}@example.test",
        "customer_number": f"{number:08}",
        "message": f'Order {number} arrived in two boxes, one marked "fragile".\nPlease send a copy of the invoice.',
    }
    return {"job_id": f"order-{number}", "pageurl": "https://app.example.test/contact", "fields": fields}


def _write_csv(file, jobs):
    writer = csv.writer(file)
    writer.writerow(["job_id", "pageurl", *_job(0)["fields"]])
    writer.writerows([job["job_id"], job["pageurl"], *job["fields"].values()] for job in jobs)


def _write_lines(file, jobs):
    file.writelines(json.dumps(job) + "\n" for job in jobs)


def _write_list(file, jobs):
    file.writelines(("," if index else "[") + json.dumps(job, indent=2) for index, job in enumerate(jobs))
    file.write("]")


def _workbook_rows(jobs):
    """The same columns, with the customer's number as a formatted number, and a date."""
    yield ["job_id", "pageurl", *_job(0)["fields"], "due"]
    for number, job in enumerate(jobs):
        fields = job["fields"] | {"customer_number": number, "due": date(2027, 1, 1) + timedelta(number % 365)}
        yield [job["job_id"], job["pageurl"], *fields.values()]


def _write_xlsx(path, jobs):
    with xlsxwriter.Workbook(path, {"strings_to_urls": False, "default_date_format": "dd.mm.yyyy"}) as book:
        sheet = book.add_worksheet()
        sheet.set_column("E:E", None, book.add_format({"num_format": "00000000"}))
        for index, row in enumerate(_workbook_rows(jobs)):
            sheet.write_row(index, 0, row)


def _write_ods(path, jobs):
    def cell(value):
        if isinstance(value, str):
            kind, shown = '"string"', escape(value).replace("\n", "</text:p><text:p>")
        elif isinstance(value, date):
            kind, shown = f'"date" office:date-value="{value}"', value
        else:
            kind, shown = f'"float" office:value="{value}"', value
        return f"<table:table-cell office:value-type={kind}><text:p>{shown}</text:p></table:table-cell>"

    names = (f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text"))
    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in _workbook_rows(jobs))
    table = f'<table:table table:name="Jobs">{rows}</table:table>'
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {' '.join(names)}>{table}</office:document-content>")


if __name__ == "__main__":
    missed = []
    for name, result in (measure(formats=sys.argv[1:]) if sys.argv[1:] else measure()).items():
        seconds, megabytes = targets(name)
        print(
            f"{name:6}{result.jobs:,} jobs  {result.seconds:.1f} s ({result.processor_seconds:.1f} s of processor)  "
            f"{result.megabytes:.0f} MB at the peak  target: {seconds} s, {megabytes} MB"
        )
        missed += [name] * (result.jobs != ROWS or result.seconds >= seconds or result.megabytes >= megabytes)
    if missed:
        sys.exit(f"Missed the target: {', '.join(missed)}.")
