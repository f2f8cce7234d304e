"""A CAPTCHA provider and a site with protected forms, simulated on loopback, with scripted faults.

    with SimulatedProvider(solve_time=0.1) as provider, SimulatedSite(provider) as site:
        settings = {"provider": {"base_url": provider.url}, "targets": {"site": site.target()}}  # key: provider.key
        provider.inject("poll", Status(502), times=2)
        site.inject("post", Reset(after=True), job_id="order-1")  # accept the post, then cut the connection
        hold = site.hold("page", job_id="order-2")

        ...  # start site.job("order-1") and site.job("order-2", "turnstile")

        hold.wait()  # order-2 is now loading its page
        hold.release()
        site.wait_for(lambda: len(site.accepted()) == 2)
        assert len(site.posts("order-1")) == len(provider.tasks("order-1")) == 1
        assert provider.peak_weight <= provider.threads

`Simulator` documents what the two share, and `faults` what can go wrong. They import nothing of the pipeline, so
that they cannot share its mistakes.
"""

from captcha_pipeline_testing.simulators.faults import (
    Code,
    Delay,
    Drip,
    Empty,
    Fault,
    Hang,
    Hold,
    KeepPending,
    Refuse,
    Reset,
    Status,
    Unsolvable,
)
from captcha_pipeline_testing.simulators.plan import Task
from captcha_pipeline_testing.simulators.provider import SimulatedProvider
from captcha_pipeline_testing.simulators.simulator import Script, Simulator
from captcha_pipeline_testing.simulators.site import SimulatedSite
from captcha_pipeline_testing.simulators.wire import Request

__all__ = [
    "Code",
    "Delay",
    "Drip",
    "Empty",
    "Fault",
    "Hang",
    "Hold",
    "KeepPending",
    "Refuse",
    "Request",
    "Reset",
    "Script",
    "SimulatedProvider",
    "SimulatedSite",
    "Simulator",
    "Status",
    "Task",
    "Unsolvable",
]
