"""The status of a place, with what only its client can know."""

from typing import NamedTuple

from captcha_pipeline.operations.status import PipelineStatus, Status
from captcha_pipeline_client.backends.place import Place


class PlaceStatus(NamedTuple):
    pipeline: PipelineStatus
    queue: dict[str, int] | None = None  # a stack's depths: waiting, in_flight and dead_letters


def read_status(place: Place) -> PlaceStatus:
    if place.stack:
        stack = place.deployed()
        return PlaceStatus(stack.perform(Status()), stack.queue_depths())
    if settings := place.settings_if_any():
        return PlaceStatus(place.perform(Status(), settings))
    return PlaceStatus(place.perform(Status()).without_limits())
