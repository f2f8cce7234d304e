"""A stack on the emulator, as its operator reaches it."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.deploy.emulator import Emulator
from tests.infra.host import ROOT

DEPLOY = ("deploy", "--require-approval=never")


@dataclass
class Stack:
    aws: Emulator
    name: str
    settings: Path
    conninfo: str
    app: Path = ROOT  # the folder with cdk.json
    construct: str = ""

    def cdk(self, *arguments, **environment):
        output = ("--output", self.settings.with_name("cdk.out"))
        return self.aws.cdk(*arguments, *output, cwd=self.app, CAPTCHA_PIPELINE_CONFIG=self.settings, **environment)

    def must(self, *arguments, **environment):
        result = self.cdk(*arguments, **environment)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def command(self, *arguments, stdin=""):
        """Runs captcha-pipeline against the stack, which must succeed, and returns what it printed."""
        result = subprocess.run(
            [sys.executable, "-m", "captcha_pipeline_cli", *arguments, "--stack", self.name],
            cwd=self.settings.parent,
            env=self.aws.environment,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def output(self, name):
        return self.aws.outputs(self.name)[self.construct + name]

    def functions(self):
        """Each function's name, with the module of its handler."""
        found = self.aws.client("lambda").list_functions()["Functions"]
        ours = [each for each in found if each["FunctionName"].startswith(self.name)]
        return {each["FunctionName"]: each["Handler"].split(".")[-2] for each in ours}

    def send(self, job):
        self.aws.client("sqs").send_message(QueueUrl=self.output("QueueUrl"), MessageBody=json.dumps(job))

    def admin(self, **event):
        return self.aws.invoke(self.output("AdminFunction"), event)

    def results(self):
        with psycopg.connect(self.conninfo) as connection:
            return dict(connection.execute("select job_id, receipt from captcha_results"))

    def dead_letters(self):
        url, count = self.output("DeadLetterQueueUrl"), "ApproximateNumberOfMessages"
        return int(
            self.aws.client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=[count])["Attributes"][count]
        )

    def set_key(self, key):
        self.aws.client("secretsmanager").put_secret_value(SecretId=self.output("ApiKeySecret"), SecretString=key)
