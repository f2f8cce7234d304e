"""The metrics that the functions publish."""

from dataclasses import dataclass

from aws_cdk import Duration
from aws_cdk import aws_cloudwatch as cloudwatch

NAMESPACE = "CaptchaPipeline"


@dataclass(frozen=True)
class Metrics:
    service: str
    period: int  # seconds between sweeps

    def of(
        self, name: str, statistic: str = "Maximum", period: int | None = None, **dimensions: str
    ) -> cloudwatch.Metric:
        return cloudwatch.Metric(
            namespace=NAMESPACE,
            metric_name=name,
            dimensions_map={"service": self.service, **dimensions},
            statistic=statistic,
            period=Duration.seconds(period or self.period),
        )

    def by(self, dimensions: str, name: str, statistic: str) -> cloudwatch.MathExpression:
        """One line for each value that those dimensions have had, so that types not in use stay off the graph."""
        query = f'{{{NAMESPACE},service,{dimensions}}} MetricName="{name}" service="{self.service}"'
        return cloudwatch.MathExpression(
            expression=f"SEARCH('{query}', '{statistic}', {self.period})",
            label="",
            period=Duration.seconds(self.period),
        )
