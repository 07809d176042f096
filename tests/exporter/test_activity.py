import pytest

from meterline.delivery.activity import Activity
from meterline.delivery.queue import EventQueue


class Connection:
    pass


class Minutes:
    """Activity under a clock that the test moves."""

    def __init__(self):
        self.now = 6000.0 + 59
        self._queue = EventQueue(lambda: None)
        self.activity = Activity(self._queue, lambda: self.now)

    def after(self, seconds):
        self.now += seconds
        self.activity.sweep()

    def sampled(self):
        return [int(at // 60) - 100 for at, _, _ in self._queue.lanes["activity"]]


@pytest.fixture
def minutes():
    return Minutes()


def test_an_agent_is_sampled_once_in_each_minute_that_any_session_touches(minutes):
    first, second = Connection(), Connection()
    minutes.activity.open("a1", first, {})
    minutes.activity.open("a1", second, {})
    minutes.after(2)
    minutes.activity.close("a1", first)
    minutes.after(30)
    minutes.now += 30
    minutes.activity.close("a1", second)
    minutes.activity.open("a1", first, {})
    minutes.activity.close("a1", first)
    minutes.after(600)

    assert minutes.sampled() == [0, 1, 2]


def test_minutes_missed_while_paused_are_made_up_but_not_those_between_sessions(minutes):
    connection = Connection()
    minutes.activity.open("a1", connection, {})
    minutes.after(180)
    minutes.activity.close("a1", connection)
    minutes.now += 180
    minutes.activity.open("a1", connection, {})

    assert minutes.sampled() == [0, 1, 2, 3, 6]


def test_a_forgotten_session_counts_as_closed(minutes):
    minutes.activity.open("a1", Connection(), {})
    minutes.after(120)

    assert minutes.sampled() == [0]


def test_agents_and_participants_are_sampled_apart(exporter, sent):
    with exporter.session("a1", room="lobby"), exporter.session("a2"), exporter.session():
        exporter.participant("lobby", "ada").close()

    who = {(e.get("agent_id"), e.get("room"), e.get("participant_name")) for e in sent("activity")}
    assert who == {("a1", None, None), ("a2", None, None), (None, "lobby", "ada")}
