"""The alarms of scheduled checks. They follow incidents, so that one cause rings one alarm, and a pause rings none."""

from aws_cdk.aws_cloudwatch import TreatMissingData

from captcha_pipeline_cdk.alarms import Alarms
from captcha_pipeline_cdk.metrics import Metrics
from captcha_pipeline_cdk.plan import Plan


def watch_checks(alarms: Alarms, plan: Plan, metrics: Metrics, stack: str) -> None:
    """`stack` is what the command line's --stack takes for this pipeline.

    Both metrics have no value before a first incident. With IGNORE, a new alarm then stays silent, where it would
    otherwise announce that it is OK.
    """
    if not plan.settings.checks:
        return
    alarms.add(
        "ChecksStale",
        metrics.of("StaleIncidents"),
        "Checks have had no conclusive run for three intervals. Their sites may be well.",
        f"run `captcha-pipeline checks --stack {stack}` for the reason, which lies with the provider or the pipeline.",
        missing=TreatMissingData.IGNORE,
    ).add_ok_action(alarms.notify)
    for name, check in plan.settings.checks.items():
        alarms.add(
            "CheckDown",
            metrics.of("CheckIncidents", check=name),
            f"The check {name} is down at {check.site}. Other checks that fail there for the same cause ring no alarm.",
            f"run `captcha-pipeline checks --stack {stack}` for the checks that are down, and the site's own words.",
            check=name,
            missing=TreatMissingData.IGNORE,
        ).add_ok_action(alarms.notify)
