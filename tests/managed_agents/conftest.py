import contextlib

import pytest

from tests.managed_agents.standin import StandIn


@pytest.fixture
def api():
    with contextlib.closing(StandIn()) as running:
        yield running
