"""The settings in AWS's own units. Refuses, before anything is built, what AWS could not run."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from captcha_pipeline.config import ConfigError, Settings, load_settings
from captcha_pipeline_cdk.assets import DATABASE_CA_FILE
from captcha_pipeline_cdk.certificates import RDS_ROOTS, USE_NEWER_ROOTS, has_rds_root, problem_with
from captcha_pipeline_cdk.check_limits import check_problems

MAX_FUNCTION_SECONDS = 900
MAX_MAPPING_CONCURRENCY = 1000
MAX_SWEEP_SECONDS = 3600
SPARE_CONNECTIONS = 15  # for the other functions, for people, and those that Postgres and RDS keep back


@dataclass(frozen=True)
class Plan:
    path: Path
    settings: Settings
    name: str  # of the queues, alarms and metrics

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

    @property
    def certificates(self) -> dict[str, bytes]:
        """The files to ship, by their paths beside the functions' settings file."""
        authorities = (target.ca_file for target in self.settings.targets.values())
        files = {each.path: each.certificates.encode() for each in authorities if each}
        return files | ({DATABASE_CA_FILE: self.database_ca.read_bytes()} if self.database_ca else {})

    @property
    def targets_with_sign_in(self) -> list[str]:
        return [name for name, target in self.settings.targets.items() if target.sign_in]

    def check_region(self, region: str | None) -> None:
        """Without its region's root, the first connection would fail only after the database had been built."""
        roots = self.database_ca or RDS_ROOTS
        if region and not self.settings.aws.database_secret and not has_rds_root(roots, region):
            raise ConfigError(f"{roots}: holds no root certificate for {region}. {USE_NEWER_ROOTS}")


def load_plan(path: Path, name: str | None = None) -> Plan:
    settings = load_settings(path)
    plan = Plan(path, settings, name or settings.aws.stack_name)
    if problems := [
        *_timing_problems(plan),
        *_capacity_problems(plan),
        *_ca_problems(plan),
        *check_problems(settings, path),
    ]:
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
    for name, check in settings.checks.items():
        if check.interval.total_seconds() < timing.sweep_interval:
            yield (
                f"checks.{name}: is due more often than the sweeper starts runs, which is every "
                f"{timing.sweep_interval:g} s (timing.sweep_interval). Run it less often."
            )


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
    if plan.database_ca and (problem := problem_with(plan.database_ca)):
        yield f"aws.database_ca: {problem}"
    for name, target in plan.settings.targets.items():
        if target.ca_file and ((path := Path(target.ca_file.path)).is_absolute() or ".." in path.parts):
            yield (
                f"targets.{name}.ca_file: is shipped beside this file, so it should be a relative path "
                "within this file's folder. Copy or link it there."
            )
