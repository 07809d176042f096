import pytest

from meterline import Exporter, log
from tests.exporter.sink import Sink


@pytest.fixture(autouse=True)
def fresh_log(monkeypatch):
    monkeypatch.setattr(log, "_quiet_until", {})


@pytest.fixture
def sink():
    sink = Sink()
    yield sink
    sink.close()


@pytest.fixture
def exporter(sink):
    with Exporter("p", url=sink.url, token="t") as exporter:
        yield exporter
        sink.recover()


@pytest.fixture
def session(exporter):
    return exporter.session("a1", "pricing-assistant", session_id="s1")


@pytest.fixture
def turn(session):
    return session.turn("ada@example.com", annotations={"team": "sales"})


@pytest.fixture
def sent(exporter, sink):
    """Flushes, and gives the events of one type that arrived."""

    def sent(kind):
        assert exporter.flush(20)
        return sink.events(kind)

    return sent
