import pytest

from tests.managed_agents.conftest import api  # noqa: F401
from tests.otlp.spans import JSON, PROTOBUF, Sender


@pytest.fixture
def sender(project):
    return Sender(project)


@pytest.fixture(params=[PROTOBUF, JSON])
def either(request, project):
    """A sender in each encoding."""
    return Sender(project, request.param)
