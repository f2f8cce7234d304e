import os
from contextlib import ExitStack

import pytest

from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.forms.site import Site, running
from tests.portals.portal import PASSWORD, PASSWORD_ENV, SimulatedPortal
from tests.portals.small_portal import SmallPortal
from tests.promises.stage import Stage
from tests.support.rig import Rig

os.environ[PASSWORD_ENV] = PASSWORD  # at collection, since worker processes get the environment of their fork server


@pytest.fixture
def portal():
    with running(Site()) as site:
        yield SmallPortal(site)


@pytest.fixture
def make_portal():
    """Takes SimulatedPortal's options, and the provider's `threads`."""
    with ExitStack() as stack:

        def make(threads=5, **options):
            provider = stack.enter_context(SimulatedProvider(threads=threads))
            return stack.enter_context(SimulatedPortal(provider, **options))

        yield make


@pytest.fixture
def make_portal_rig(make_portal, migrated_conninfo):
    """`portal` holds the options of `make_portal`; the other keywords are tables, as for `make_rig`."""
    with ExitStack() as stack:

        def make(portal=None, *, lookup=False, **tables):
            site = make_portal(**(portal or {}))
            if lookup:
                tables["target"] = {"lookup": site.lookup()}
            rig = Rig(migrated_conninfo, site.provider, site, tables)
            stack.enter_context(rig.exits)
            return rig

        yield make


@pytest.fixture
def make_portal_stage(make_portal_rig):
    """A retry waits until the test lets time pass."""
    return lambda timing=None, **options: Stage(
        make_portal_rig(timing={"retry_delay": 30, **(timing or {})}, **options)
    )
