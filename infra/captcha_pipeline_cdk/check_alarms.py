"""Two alarms for each scheduled check, so that trouble at the provider never pages as trouble at the site."""

from aws_cdk.aws_cloudwatch import TreatMissingData

from captcha_pipeline_cdk.alarms import Alarms
from captcha_pipeline_cdk.metrics import Metrics
from captcha_pipeline_cdk.plan import Plan


def watch_checks(alarms: Alarms, plan: Plan, metrics: Metrics, stack: str) -> None:
    """`stack` is what the command line's --stack takes for this pipeline."""
    for name, check in plan.settings.checks.items():
        command = f"captcha-pipeline checks {name} --stack {stack}"
        down = alarms.add(
            "CheckDown",
            metrics.of("CheckDown", check=name),
            f"The check {name} is down: its form has been failing since shortly before this alarm's state changed.",
            f"run `{command}` for the step that failed and the site's own words.",
            check=name,
            missing=TreatMissingData.IGNORE,  # a stale check publishes none, and has not recovered
        )
        stale = alarms.add(
            "CheckStale",
            metrics.of("CheckStale", check=name),
            f"The check {name} ({check.schedule}) has had no conclusive run for three intervals. Its site may be well.",
            f"run `{command}` for the reason, which lies with the provider or the pipeline.",
            check=name,
            missing=TreatMissingData.MISSING,
        )
        # Silence is told apart from a breach, which would ring for every new check before its first sweep.
        stale.add_insufficient_data_action(alarms.notify)
        for alarm in down, stale:
            alarm.add_ok_action(alarms.notify)
