"""Log groups, all alike."""

from aws_cdk import RemovalPolicy
from aws_cdk import aws_logs as logs
from constructs import Construct

from captcha_pipeline.config import AwsSettings

_RETENTION = {
    1: logs.RetentionDays.ONE_DAY,
    3: logs.RetentionDays.THREE_DAYS,
    7: logs.RetentionDays.ONE_WEEK,
    14: logs.RetentionDays.TWO_WEEKS,
    30: logs.RetentionDays.ONE_MONTH,
    90: logs.RetentionDays.THREE_MONTHS,
    180: logs.RetentionDays.SIX_MONTHS,
    365: logs.RetentionDays.ONE_YEAR,
}


def log_group(scope: Construct, aws: AwsSettings) -> logs.LogGroup:
    """It outlives the stack, or a rollback would take away the log that explains it."""
    return logs.LogGroup(
        scope, "Logs", retention=_RETENTION[aws.log_retention_days], removal_policy=RemovalPolicy.RETAIN
    )
