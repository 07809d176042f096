import os

import pytest
from hypothesis import HealthCheck, settings

from tests.pubsub_emulator import MISSING, Emulator, emulator_path
from tests.service import Service, new_database

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Without this a Google client would look for credentials on the network.
os.environ["PUBSUB_EMULATOR_HOST"] = "127.0.0.1:1"


@pytest.fixture(autouse=True)
def isolated_settings(monkeypatch, tmp_path):
    """No test reads the developer's own Meterline settings or spool."""
    for name in [name for name in os.environ if name.startswith("METERLINE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("METERLINE_SPOOL_DIR", str(tmp_path / "spool"))


@pytest.fixture(scope="session")
def running_emulator():
    if emulator_path() is None:
        pytest.skip(MISSING)
    with Emulator() as emulator:
        yield emulator


@pytest.fixture
def emulator(running_emulator, monkeypatch):
    monkeypatch.setenv("PUBSUB_EMULATOR_HOST", running_emulator.host)
    return running_emulator


@pytest.fixture(scope="session")
def engine_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("clickhouse")


@pytest.fixture(scope="session")
def shared_store(engine_folder):
    yield from new_database(engine_folder)


@pytest.fixture
def empty_store(engine_folder):
    """A database of the test's own, with no tables."""
    yield from new_database(engine_folder)


@pytest.fixture(scope="session")
def service(shared_store):
    """The application, shared by all tests and without its worker. Tests keep apart by project."""
    running = Service(shared_store)
    yield running
    running.close()


@pytest.fixture
def own_service(empty_store):
    """For a test that changes or reads what all projects share."""
    running = Service(empty_store)
    yield running
    running.close()


@pytest.fixture
def project(service):
    return service.project()
