"""The worker's peak memory on the largest pages that it takes: `python -m tests.functions.memory` (Linux).

Each case runs the real handler in a process of its own, against moto, real Postgres and the simulators. The form's
page and the reply to its post are both as large as allowed, and the process runs the job twice, as a warm one does.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import boto3

import tests.conftest  # noqa: F401, since it keeps the AWS clients on loopback
from captcha_pipeline.http.session import MAX_REPLY_BYTES
from captcha_pipeline.model.attachments import MAX_ATTACHED_BYTES
from captcha_pipeline.sites.html.parsing import MAX_PARTS
from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite, Status
from captcha_pipeline_testing.simulators.pages import thanks_page
from tests.infra.host import database_secret, write_settings
from tests.support.aws import moto_server
from tests.support.postgres import FAST, PrivatePostgres, free_port

ROW = '<tr class="row"><td><a href="/orders/1042">Order 1042</a></td><td>Zoë’s goods, 12.50 €</td></tr>\n'  # noqa: RUF001
SCRIPT = 'var a = "😀 text";\n'  # one such letter makes Python hold the whole page at four bytes a letter
SHAPES = {  # what fills the form: its start, the piece that repeats, its elements and attributes, and its end
    "50 kB": None,
    "script": ("", "", 1, ""),
    "table": ("<table>", ROW, 6, "</table>"),
    "options": ("<select name=many>", '<option value="1042">Order 1042</option>', 2, "</select>"),
    "inputs": ("", "<input name=n>", 2, ""),
    "bare tags": ("", "<p>a", 1, ""),
    "attributes": ("", "<br a b c d e f g h i>", 10, ""),
}
WORKER = """
import json, re, sys, time, types
from captcha_pipeline_functions import migrate, worker
context = types.SimpleNamespace(function_name="worker", memory_limit_in_mb=0, invoked_function_arn="",
                                aws_request_id="1", get_remaining_time_in_millis=lambda: 170_000)
migrate.handler({}, context)
for job in json.loads(sys.argv[1]):
    began = time.process_time()
    record = {"messageId": job["job_id"], "receiptHandle": "r", "body": json.dumps(job),
              "attributes": {"ApproximateReceiveCount": "1"}}
    worker.handler({"Records": [record]}, context)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps({"peak": peak, "seconds": time.process_time() - began}))
"""


def filling(shape):
    """As many pieces as the parser takes, and then a script up to the largest reply."""
    if shape is None:
        return f"<table>{ROW * 500}</table>"
    start, piece, parts, end = shape
    html = start + piece * int(MAX_PARTS * 0.98 / parts) + end
    return f"{html}<script>{SCRIPT * ((MAX_REPLY_BYTES - 3000 - len(html.encode())) // len(SCRIPT.encode()))}</script>"


def measure(name, with_files, site, environment):
    html = filling(SHAPES[name])
    site.more_controls = ('<input type="file" name="scan">' if with_files else "") + html
    site.clear()
    site.inject("post", Status(200, thanks_page("R").replace("</body>", html + "</body>"), after=True), times=None)
    keys = {"files": {"scan": "scan.bin"}} if with_files else {}
    jobs = [site.job(**keys) for _ in range(2)]
    command = [sys.executable, "-c", WORKER, json.dumps(jobs)]
    output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout
    *lines, figures = map(json.loads, output.splitlines())
    end = [line for line in lines if line.get("message") == "job changed"][-1]
    files = "25 MB of files" if with_files else "no files"
    print(
        f"{name:11}{files:15}{figures['peak']:6.0f} MB {figures['seconds']:6.2f} s  {end['state']} {end['detail'][:70]}"
    )


def main(names):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["AWS_ENDPOINT_URL"] = stack.enter_context(moto_server())
        postgres = PrivatePostgres(folder / "postgres", FAST | {"listen_addresses": "127.0.0.1", "port": free_port()})
        postgres.start()
        stack.callback(postgres.stop, immediate=True)
        provider = stack.enter_context(SimulatedProvider())
        site = stack.enter_context(SimulatedSite(provider))
        secrets, s3 = boto3.client("secretsmanager"), boto3.client("s3")
        s3.create_bucket(Bucket="files")
        s3.put_object(Bucket="files", Key="scan.bin", Body=os.urandom(MAX_ATTACHED_BYTES))
        settings = write_settings(folder / "pipeline.toml", provider, site, {"breakers": {"target_misses": 0}})
        login = database_secret(postgres, "pipeline")[1]
        environment = os.environ | {
            "CAPTCHA_PIPELINE_CONFIG": str(settings),
            "QUEUE_URL": boto3.client("sqs").create_queue(QueueName="jobs")["QueueUrl"],
            "API_KEY_SECRET": secrets.create_secret(Name="key", SecretString=provider.key)["ARN"],
            "DATABASE_SECRET": secrets.create_secret(Name="database", SecretString=login)["ARN"],
            "EVENT_BUS": "default",
            "ATTACHMENTS_BUCKET": "files",
        }
        for name in names:
            for with_files in (False, True):
                measure(name, with_files, site, environment)


if __name__ == "__main__":
    main(sys.argv[1:] or SHAPES)
