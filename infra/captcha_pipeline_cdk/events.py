"""The bus that outcomes are published on. Each pipeline has its own, so that no rule hears another's jobs."""

from collections.abc import Sequence
from typing import Any

from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from constructs import Construct

from captcha_pipeline.model.events import SOURCE
from captcha_pipeline.model.states import State
from captcha_pipeline_cdk.function import Function
from captcha_pipeline_cdk.plan import Plan

REJECTED = "rejected"
END_STATES = (*(state.value for state in State if state.ended), REJECTED)


class Events(Construct):
    def __init__(self, scope: Construct, plan: Plan) -> None:
        super().__init__(scope, "Events")
        self.bus = events.EventBus(self, "Bus", event_bus_name=f"{plan.name}-events")
        self._rules = Construct(self, "Rules")

    def give_to(self, function: Function) -> None:
        function.function.add_environment("EVENT_BUS", self.bus.event_bus_name)
        function.role.add_to_policy(
            iam.PolicyStatement(
                actions=["events:PutEvents"],
                resources=[self.bus.event_bus_arn],
                conditions={"StringEquals": {"events:source": SOURCE}},
            )
        )

    def on_outcome(self, id: str, target: events.IRuleTarget | None, states: Sequence[str] | None) -> events.Rule:
        # A rule that can never match deploys without complaint, and its subscriber waits for ever.
        if states is not None and not (states and set(states) <= set(END_STATES)):
            raise ValueError(f"states: should list some of {', '.join(END_STATES)}; got {states!r}.")
        if isinstance(target, str):
            raise TypeError("target: should be where the events go, such as aws_events_targets.SqsQueue(queue).")
        return events.Rule(
            self._rules, id, event_bus=self.bus, event_pattern=_pattern(states), targets=[target] if target else None
        )


def _pattern(states: Sequence[str] | None) -> events.EventPattern:
    if states is None:
        return events.EventPattern(source=[SOURCE], detail_type=["Job ended"])
    ends: list[Any] = [str(state) for state in states if state != REJECTED]
    if not ends:
        return events.EventPattern(source=[SOURCE], detail_type=["Message rejected"])
    kinds = ["Job ended"]
    if REJECTED in states:
        kinds.append("Message rejected")
        ends.append({"exists": False})  # such an event has no state
    return events.EventPattern(source=[SOURCE], detail_type=kinds, detail={"state": ends})
