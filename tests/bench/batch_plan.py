"""Planning a large file beside many known jobs. BENCH_SCALE=0.01 tries it small."""

import json
import os
import resource
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import xlsxwriter

from captcha_pipeline import Database, apply_migrations
from captcha_pipeline.config import Settings
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches import Choices, open_destination, plan
from captcha_pipeline_client.sheets import JobFile, SheetMapping
from captcha_pipeline_hosts.local.postgres import LocalPostgres

SCALE = float(os.environ.get("BENCH_SCALE", "1"))
ROWS, KNOWN = int(100_000 * SCALE), int(1_000_000 * SCALE)
PAGE = "http://127.0.0.1:9/form"  # never loaded
TARGET = {"origins": ["http://127.0.0.1:9"], "authorization": "Ours", "max_per_minute": 60, "success": {"text": "Ok"}}

_FILL = f"""
    INSERT INTO captcha_jobs (job_id, content_hash, content_digest, replaced_hashes, type, target, authorization_basis,
                              state, reason, detail, attempts, fence, generation, seen, in_doubt, opened_at, changed_at)
    SELECT 'F-' || n, encode(sha256((head || '"job_id":"F-' || n || '",' || tail)::bytea), 'hex'),
           CASE WHEN n > {KNOWN // 10} THEN left(encode(sha256((head || tail)::bytea), 'hex'), 32) END,
           '{{}}', 'recaptcha_v2', 'site', 'Ours', 'succeeded', 'accepted', '', 1, 1, 1, '{{}}', false, now(), now()
    FROM generate_series(1, {KNOWN}) n,
         LATERAL (SELECT '{{"fields":{{"email":"c' || n || '@example.test","name":"Client ' || n || '"}},' AS head,
                         '"pageurl":"{PAGE}"}}' AS tail) content;
    INSERT INTO captcha_results
    SELECT job_id, 200, now(), target, type, authorization_basis, NULL, 'R-' || seq, 1, reason FROM captcha_jobs;
    ANALYZE"""


def measure():
    """Of the rows, 45% are filed, 50% new and 5% repeats. A tenth of the known jobs are an earlier release's."""
    filed, repeated = ROWS * 45 // 100, ROWS * 5 // 100
    rows = [(f"F-{n}", n) for n in range(KNOWN - filed + 1, KNOWN + 1 + ROWS - filed - repeated)]
    rows += [(f"G-{n}", KNOWN // 2 + n) for n in range(repeated)]
    with TemporaryDirectory() as folder:
        paths = _write(Path(folder), [(key, f"Client {n}", f"c{n}@example.test") for key, n in rows])
        server = LocalPostgres(Path(folder, "postgres"), {"fsync": "off"})
        server.start()
        try:
            with closing(Database(server.conninfo)) as database:
                apply_migrations(database)
            with psycopg.connect(server.conninfo, autocommit=True) as connection:
                connection.execute(_FILL)
            child = [sys.executable, "-m", "tests.bench.batch_plan"]
            plans = {
                path.suffix: json.loads(subprocess.check_output([*child, path, server.conninfo])) for path in paths
            }
        finally:
            server.stop(immediate=True)
    for suffix, found in plans.items():
        assert (found["counts"]["filed"], found["counts"]["new"]) == (filed, ROWS - filed)
        assert f"and {repeated - 10:,} more." in found["stop"]
        what = f"reading and planning {ROWS:,} {suffix} rows against {KNOWN:,} known jobs"
        yield f"{what}, seconds", found["seconds"], "<", 30
        yield f"{what}, MB", found["megabytes"], "<", 500


def _write(folder, rows):
    rows = [("job_id", "name", "email"), *rows]
    (folder / "jobs.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    with xlsxwriter.Workbook(folder / "jobs.xlsx", {"strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return folder / "jobs.csv", folder / "jobs.xlsx"


def _plan_once(path, conninfo):
    began, settings = time.monotonic(), Settings.model_validate({"targets": {"site": TARGET}})
    with (
        JobFile(Path(path), SheetMapping(pageurl=PAGE)) as jobs,
        open_destination(Place(database_url=conninfo), settings, look_only=True) as destination,
    ):
        made = plan(jobs, destination, Choices(compare_forms=False))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    figures = {"seconds": time.monotonic() - began, "megabytes": megabytes}
    print(json.dumps(figures | {"counts": made.counts, "stop": made.stops[0].text}))


if __name__ == "__main__":
    _plan_once(*sys.argv[1:])
