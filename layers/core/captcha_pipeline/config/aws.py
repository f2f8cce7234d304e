"""[aws]: the stack's own settings."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import quote

from pydantic import AfterValidator, Field, StrictBool, model_validator

from captcha_pipeline.base.validation import Model


def _like(pattern: str, description: str) -> AfterValidator:
    """A pattern whose error shows an example, not the regular expression."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"should be {description}")
        return text

    return AfterValidator(check)


StackName = Annotated[str, _like(r"[A-Za-z][A-Za-z0-9-]{0,59}", "a letter, then up to 59 letters, digits or hyphens")]
Email = Annotated[str, _like(r"[^@\s,]+@[^@\s,]+\.[^@\s,]+", "one address, such as oncall@example.test")]
VpcId = Annotated[str, _like(r"vpc-[0-9a-f]{8,17}", "a VPC's id, such as vpc-0123456789abcdef0")]
SubnetId = Annotated[str, _like(r"subnet-[0-9a-f]{8,17}", "a subnet's id, such as subnet-0123456789abcdef0")]
InstanceClass = Annotated[
    str,
    _like(
        r"db\.(t\d[a-z]*\.(micro|small|medium)|[tmr]\d[a-z]*\.(large|\d*xlarge))",
        "an RDS class of the t, m or r family, such as db.t4g.small",
    ),
]
SecretArn = Annotated[
    str,
    _like(
        r"arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@!-]+-[\w-]{6}",
        "a secret's whole ARN, with the six characters that Secrets Manager puts after its name",
    ),
]
Host = Annotated[str, _like(r"[A-Za-z0-9_.-]+", "a host's name alone, such as db.example.test")]

_ONLY_FOR_THE_STACKS_DATABASE = {"backup_days", "database_instance", "high_availability"}
_ONLY_FOR_YOUR_POSTGRES = {"database_connections", "database_host", "database_name", "database_port"}


def url_secret_output(key: str) -> str:
    """NotifyUrlSecret for notify_url."""
    return f"{key.title().replace('_', '')}Secret"


def password_secret_name(prefix: str, target_name: str) -> str:
    """Escapes what a secret's name cannot hold. A name that ended like "my-portal" could be taken for an ARN's end."""
    return prefix + quote(target_name, safe="").replace("%", "=") + "/password"


class AwsSettings(Model):
    stack_name: StackName = Field(
        default="CaptchaPipeline", description="Names app.py's stack, and its queues, alarms and metrics."
    )
    alarm_email: Email | None = Field(default=None, description="An address to subscribe to the alarms.")
    alarm_wait_minutes: int = Field(
        default=60, ge=1, le=20_160, strict=True, description="How long a message or job may wait before an alarm."
    )
    log_retention_days: Literal[1, 3, 7, 14, 30, 90, 180, 365] = Field(
        default=30, description="How long CloudWatch keeps the logs."
    )

    python: Literal["3.11", "3.12", "3.13", "3.14"] = Field(default="3.13", description="The functions' Python.")
    architecture: Literal["arm64", "x86_64"] = Field(default="arm64", description="The functions' processor.")
    memory_mb: int | None = Field(
        default=None,
        ge=256,
        le=10_240,
        strict=True,
        description="Each function's memory: 512, or with attachments 640.",
    )
    reserve_concurrency: StrictBool = Field(
        default=True, description="Reserves the worker's concurrency, which a new account's quota does not allow."
    )
    attachments: StrictBool = Field(default=False, description="Adds the bucket that jobs with files need.")

    vpc_id: VpcId | None = Field(default=None, description="Your own VPC, in place of a new one.")
    subnet_ids: tuple[SubnetId, ...] = Field(
        default=(), description="Private subnets of that VPC, with a route to the internet."
    )

    database_instance: InstanceClass = Field(default="db.t4g.micro", description="The RDS instance's class.")
    backup_days: int = Field(
        default=7, ge=0, le=35, strict=True, description="How long RDS keeps backups; 0 turns them off."
    )
    high_availability: StrictBool = Field(
        default=False, description="Adds a standby database and a NAT gateway in a second zone."
    )
    deletion_protection: StrictBool = Field(
        default=True, description="Refuses to delete the stack or its database until this is turned off."
    )

    database_secret: SecretArn | None = Field(
        default=None, description="The secret with the login to your own Postgres, in place of a new database."
    )
    database_host: Host | None = Field(default=None, description="Your Postgres's host, in place of the secret's.")
    database_port: int | None = Field(
        default=None, ge=1, le=65_535, strict=True, description="Its port, in place of the secret's."
    )
    database_name: str | None = Field(
        default=None, min_length=1, description="Its database, in place of the secret's dbname."
    )
    database_ca: str | None = Field(
        default=None,
        description="A PEM file with the database's certificate authority, relative to this file; by default Amazon's.",
    )
    database_connections: int = Field(
        default=100, ge=1, strict=True, description="How many connections your Postgres allows the pipeline."
    )

    @model_validator(mode="after")
    def _require_a_usable_network(self) -> Self:
        if bool(self.vpc_id) != bool(self.subnet_ids):
            raise ValueError("vpc_id and subnet_ids go together. Give both, or neither.")
        if len(set(self.subnet_ids)) < len(self.subnet_ids):
            raise ValueError("subnet_ids names a subnet twice. Keep one of each.")
        if len(self.subnet_ids) == 1 and not self.database_secret:
            raise ValueError("RDS needs subnets in two zones. Add one to subnet_ids.")
        return self

    @model_validator(mode="after")
    def _refuse_keys_that_would_do_nothing(self) -> Self:
        if self.database_secret:
            idle, why = _ONLY_FOR_THE_STACKS_DATABASE, "the stack's own database, not database_secret"
        else:
            idle, why = _ONLY_FOR_YOUR_POSTGRES, "your own Postgres, named by database_secret"
        for key in sorted(idle):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} is only for {why}. Remove it.")
        return self

    @model_validator(mode="after")
    def _require_what_a_managed_secret_lacks(self) -> Self:
        if ":secret:rds!" in (self.database_secret or "") and not (self.database_host and self.database_name):
            raise ValueError(
                "a secret that RDS manages holds only a user and a password. Give database_host and database_name."
            )
        return self

    @model_validator(mode="after")
    def _refuse_a_runtime_without_a_driver(self) -> Self:
        if (self.python, self.architecture) == ("3.11", "arm64"):
            raise ValueError(
                "psycopg has no build for Lambda's Python 3.11 on arm64. Choose a later python, or x86_64."
            )
        return self
