"""`activity`: outcomes over time, and the pace at which each target's jobs are ending."""

from datetime import datetime, timedelta

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.operations.status import PipelineStatus
from captcha_pipeline.store import activity

PACE_WINDOW = timedelta(minutes=10)


class Period(Answer):
    start: datetime
    succeeded: int
    failed: int
    unknown: int


class RecentActivity(Answer):
    periods: list[Period]
    jobs_per_minute: dict[str, float]  # by target

    def time_to_finish(self, target: str, status: PipelineStatus) -> timedelta | None:
        """At the recent pace. None if there is none, or if the target's jobs are stopped."""
        of_target = status.targets[target]
        left = sum(count for state, count in of_target.states.items() if not State(state).ended)
        pace = self.jobs_per_minute.get(target)
        if not (left and pace) or of_target.gates or status.paused:
            return None
        return timedelta(minutes=left / pace)


class Activity(Query[RecentActivity]):
    action = "activity"
    step_minutes: int = Field(default=60, ge=1, le=7 * 24 * 60)
    steps: int = Field(default=24, ge=1, le=120)
    utc_offset_minutes: int = Field(default=0, ge=-24 * 60, le=24 * 60)

    def perform(self, pipeline: Context, deadline: Deadline) -> RecentActivity:
        step, offset = timedelta(minutes=self.step_minutes), timedelta(minutes=self.utc_offset_minutes)
        return RecentActivity(
            periods=[
                Period(**row) for row in pipeline.store.run(deadline, activity.outcomes, step, self.steps, offset)
            ],
            jobs_per_minute=pipeline.store.run(deadline, activity.paces, PACE_WINDOW),
        )
