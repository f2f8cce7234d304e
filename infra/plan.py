"""The settings in AWS's own units. Refuses, before anything is built, what AWS could not run."""

import math
import re
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from captcha_pipeline.config import ConfigError, Settings, load_settings
from infra.assets import FUNCTIONS

MAX_FUNCTION_SECONDS = 900
MAX_MAPPING_CONCURRENCY = 1000
MAX_SWEEP_SECONDS = 3600
SPARE_CONNECTIONS = 15  # for the other functions, for people, and those that Postgres and RDS keep back


@dataclass(frozen=True)
class Plan:
    path: Path
    settings: Settings

    @property
    def workers(self) -> int:
        """A mapping's concurrency is at least 2. With one thread, admission holds the cap."""
        return max(2, self.settings.provider.threads)

    @property
    def visibility_timeout(self) -> int:
        return int(self.settings.timing.visibility_timeout)

    @property
    def function_timeout(self) -> int:
        return math.ceil(self.settings.function_timeout)

    @property
    def sweep_interval(self) -> int:
        return int(self.settings.timing.sweep_interval)

    @property
    def database_ca(self) -> Path | None:
        name = self.settings.aws.database_ca
        return self.path.parent / name if name else None

    def check_region(self, region: str | None) -> None:
        """Without its region's root, the first connection would fail only after the database had been built."""
        bundle = FUNCTIONS / "rds-ca.pem"
        if region and not self.settings.aws.database_secret and f"RDS {region} Root" not in _subjects(bundle):
            raise ConfigError(
                f"{bundle}: holds no root certificate for {region}. Replace it with AWS's current bundle, "
                "as docs/how-to/deployment.md describes."
            )


def load_plan(path: Path) -> Plan:
    plan = Plan(path, load_settings(path))
    if problems := [*_timing_problems(plan), *_capacity_problems(plan), *_ca_problems(plan)]:
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in problems))
    return plan


def _timing_problems(plan: Plan) -> Iterator[str]:
    settings, timing = plan.settings, plan.settings.timing
    if timing.visibility_timeout % 1:
        yield "timing.visibility_timeout: SQS counts whole seconds. Round it up."
    if plan.function_timeout > MAX_FUNCTION_SECONDS:
        yield (
            f"timing.visibility_timeout: with solve_deadline and http_timeout, it gives the worker "
            f"{plan.function_timeout} s, and Lambda allows {MAX_FUNCTION_SECONDS}. Lower them."
        )
    elif plan.function_timeout >= settings.lease_time:
        yield (
            "timing.visibility_timeout: leaves no whole second at which Lambda could stop a worker before its "
            f"lease ends. Raise it to {math.ceil(settings.attempt_time) + 3} or more."
        )
    if timing.sweep_interval % 60 or timing.sweep_interval > MAX_SWEEP_SECONDS:
        yield f"timing.sweep_interval: a schedule counts minutes. Use a multiple of 60, up to {MAX_SWEEP_SECONDS}."


def _capacity_problems(plan: Plan) -> Iterator[str]:
    aws, threads = plan.settings.aws, plan.settings.provider.threads
    if threads > MAX_MAPPING_CONCURRENCY:
        yield f"provider.threads: an SQS mapping runs {MAX_MAPPING_CONCURRENCY} workers at most. Lower it."
    needed = 2 * plan.workers + SPARE_CONNECTIONS  # after a deploy, the old workers' connections linger
    if aws.database_secret:
        allowed, source, fix = aws.database_connections, "aws.database_connections", "Raise that"
    else:
        allowed, source = _rds_connections(aws.database_instance), aws.database_instance
        fix = "Choose a larger aws.database_instance"
    if needed > allowed:
        yield (
            f"provider.threads: {threads} can need {needed} database connections, and {source} allows {allowed}. "
            f"{fix}, or lower threads."
        )


def _rds_connections(instance_class: str) -> int:
    """RDS allows one for each 9,531,392 bytes that its own processes leave, taken here as 70 % of the memory."""
    _, family, size = instance_class.split(".")
    if multiple := re.fullmatch(r"(\d*)xlarge", size):
        gibibytes = 16 * int(multiple[1] or 1)
    else:
        gibibytes = {"micro": 1, "small": 2, "medium": 4, "large": 8}[size]
    if family.startswith("r"):
        gibibytes *= 2
    return min(5000, int(0.7 * gibibytes * 2**30 / 9_531_392))


def _ca_problems(plan: Plan) -> Iterator[str]:
    if not plan.database_ca:
        return
    try:
        _subjects(plan.database_ca)
        if b"PRIVATE KEY" in plan.database_ca.read_bytes():
            yield f"aws.database_ca: {plan.database_ca} holds a private key, which must not be shipped. Remove that."
    except ssl.SSLError:
        yield f"aws.database_ca: {plan.database_ca} holds no certificate in PEM form. Export the CA as PEM."
    except OSError as error:
        yield f"aws.database_ca: {plan.database_ca}: {error.strerror}. Give a path relative to this file."


def _subjects(pem: Path) -> str:
    return " ".join(str(root["subject"]) for root in ssl.create_default_context(cafile=pem).get_ca_certs())
