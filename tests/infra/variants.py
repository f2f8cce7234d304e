"""The settings files that are synthesized. Each synth takes seconds, so a variant combines what it can."""

import json

from tests.infra.host import ROOT

SECRET_ARN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:postgres-AbC123"
MANAGED_SECRET_ARN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:rds!db-0a1b2c3d-4e5f-6a7b-AbC123"
VPC_ID = "vpc-0123456789abcdef0"
SUBNET_IDS = ["subnet-0123456789abcdef0", "subnet-0123456789abcdef1"]
_OWN_VPC = f'vpc_id = "{VPC_ID}"\nsubnet_ids = {json.dumps(SUBNET_IDS)}\n'


def target(name, host, signs_in=False):
    sign_in = f'sign_in = {{ pageurl = "https://{host}/login", user = "acme", signed_in.selector = "#logout" }}'
    return f"""
        [targets."{name}"]
        origins = ["https://{host}"]
        authorization = "Our own application"
        success.text = "Thank you"
        {sign_in if signs_in else ""}
    """


def check(name, every="15m"):
    return f'\n[checks.{name}]\nevery = "{every}"\npageurl = "https://app.example.test/{name}"\n'


CONTACT = target("contact", "app.example.test")
VARIANTS = {
    "sample": (ROOT / "pipeline.toml").read_text(),
    "tuned": f"""
        notify_url = "https://chat.example.test/hooks/s3cr3t"  # was https://chat.example.test/hooks/older-s3cr3t
        heartbeat_url = "secret"
        provider.threads = 1
        timing = {{ visibility_timeout = 301, sweep_interval = 120 }}
        [aws]
        stack_name = "Second"
        alarm_email = "oncall@example.test"
        alarm_wait_minutes = 10
        log_retention_days = 90
        memory_mb = 1024
        reserve_concurrency = false
        attachments = true
        database_instance = "db.t4g.small"
        backup_days = 0
        high_availability = true
        deletion_protection = false
        {CONTACT}
        {target("Büro 2", "office.example.test", signs_in=True)}
        {target("my-portal", "portal.example.test", signs_in=True)}
        ca_file = "./certs/portal.pem"
        {check("apply")}
        {check("contact")}
    """,
    "own_vpc": f'[aws]\nstack_name = "Second"\n{_OWN_VPC}[timing]\nsweep_interval = 120\n{CONTACT}{check("contact")}',
    "own_database": f'[aws]\ndatabase_secret = "{SECRET_ARN}"\ndatabase_ca = "ca.pem"',
    "own_both": f"""
        [aws]
        {_OWN_VPC}
        database_secret = "{MANAGED_SECRET_ARN}"
        database_host = "db.example.test"
        database_port = 6432
        database_name = "forms"
    """,
    "pair": f"aws.attachments = true\n{target('portal', 'app.example.test', signs_in=True)}{check('contact')}",
}
THREADS_OVERRIDE = {"own_both": "7"}
