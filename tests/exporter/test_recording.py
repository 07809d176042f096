import asyncio
import enum
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterline import Exporter

CHAT = {
    "id": "chatcmpl-1",
    "model": "gpt-6.1-sol",
    "service_tier": "flex",
    "choices": [{"message": {"content": "SECRET"}}],
    "usage": {
        "prompt_tokens": 17_903,
        "completion_tokens": 210,
        "prompt_tokens_details": {"cached_tokens": 17_817},
    },
}


def without_identity(event):
    return {key: value for key, value in event.items() if key not in ("event_id", "timestamp")}


def test_a_response_becomes_one_usage_event_with_the_turns_labels(turn, sent):
    before = datetime.now(UTC)
    turn.record_response(CHAT, provider="openai")
    after = datetime.now(UTC)

    [event] = sent("usage")
    assert before <= datetime.fromisoformat(event["timestamp"]) <= after
    assert without_identity(event) == {
        "type": "usage",
        "project_id": "p",
        "agent_id": "a1",
        "agent_name": "pricing-assistant",
        "session_id": "s1",
        "participant_name": "ada@example.com",
        "annotations": {"team": "sales"},
        "provider": "openai",
        "model": "gpt-6.1-sol",
        "service_tier": "flex",
        "response_id": "chatcmpl-1",
        "usage": {"input_tokens": 86, "cache_read_tokens": 17_817, "output_tokens": 210},
    }


@pytest.mark.parametrize("response_id", ["same", None])
def test_three_calls_with_one_response_id_are_three_calls(turn, sent, response_id):
    for _ in range(3):
        turn.record_response({**CHAT, "id": response_id}, provider="openai")

    assert len({event["event_id"] for event in sent("usage")}) == 3


def test_usage_is_taken_as_it_was_when_recorded(turn, sent):
    usage = {"input_tokens": 1}
    turn.record_usage("openai", "m", usage)
    usage["input_tokens"] = 2

    assert sent("usage")[0]["usage"] == {"input_tokens": 1}


@pytest.mark.parametrize(
    ("cost", "written"),
    [(Decimal("1E-12"), "0.000000000001"), ("10.50", "10.5"), (0.1, "0.1"), (0, "0"), (100, "100")],
)
def test_a_stated_cost_is_exact(turn, sent, cost, written):
    turn.record_usage("acme", "m", {}, cost=cost)

    assert sent("usage")[0]["cost"] == written


def test_a_turns_labels_win_over_its_sessions(exporter, sent):
    session = exporter.session(
        room="lobby",
        charged_principal="finance",
        service_account="runtime",
        annotations={"team": "sales", "tier": "gold", "meshagent.io/agent.id": "a9"},
    )
    turn = session.turn("ada", anonymous=True, charged_principal="ops", annotations={"team": "x"})
    turn.record_usage("openai", "m", {"input_tokens": 1})
    turn.record_failure(KeyError(), "tool", "lookup")

    [usage], [failure] = sent("usage"), sent("failure")
    assert usage["anonymous"] is True
    assert "participant_name" not in usage
    assert (usage["room"], usage["charged_principal"]) == ("lobby", "ops")
    assert usage["annotations"] == {"team": "x", "tier": "gold", "meshagent.io/agent.id": "a9"}
    assert failure["agent_id"] == "a9"
    assert not {"annotations", "anonymous", "room", "service_account"} & failure.keys()


def test_sloppy_labels_are_mended(exporter, sent):
    class Team(enum.Enum):
        SALES = "sales"

    session = exporter.session(42, "n" * 900, session_id=uuid.UUID(int=1))
    annotations = {"team": Team.SALES, 7: 1.5, "client": object(), "": "x", "none": None}
    turn = session.turn("ada\ud800", annotations=annotations)
    turn.record_usage(None, "", {"input tokens": Decimal(3), "4k": "2.5", "output_tokens": None})

    [event] = sent("usage")
    assert (event["agent_id"], event["agent_name"]) == ("42", "n" * 512)
    assert event["session_id"] == str(uuid.UUID(int=1))
    assert event["participant_name"] == "ada?"
    assert event["annotations"] == {"team": "sales", "7": "1.5"}
    assert (event["provider"], event["model"]) == ("unknown", "unknown")
    assert event["usage"] == {"input_tokens": 3, "x4k": 2.5}


def test_no_label_costs_an_event(exporter, sink, sent):
    text = st.text(st.characters(), max_size=6)
    anything = st.one_of(text, text.map(lambda t: t * 400), st.none(), st.floats(), st.binary())
    recorded = []

    @settings(max_examples=60)
    @given(anything, st.dictionaries(anything, anything, max_size=4) | anything)
    def record(value, annotations):
        with exporter.session(value, value, room=value, annotations=annotations) as session:
            turn = session.turn(value, annotations=annotations)
            turn.record_usage(value, value, {value: 1}, service_tier=value)
            turn.record_failure(KeyError(), "llm", value, provider=value, model=value)
        recorded.append(value)

    record()
    assert len(sent("usage")) == len(sent("failure")) == len(recorded)


def test_annotations_are_cut_to_fit_a_line(session, sink, sent):
    turn = session.turn(annotations={f"key{n}": "\x01" * 2000 for n in range(100)})
    turn.record_usage("openai", "m", {"input_tokens": 1})

    assert sent("usage")[0]["annotations"]["key0"] == "\x01" * 1024
    assert max(map(len, sink.lines)) < 256 * 2**10


def test_what_cannot_be_recorded_is_counted_and_never_raises(turn, sink, sent, caplog):
    turn.record_response({"choices": "SECRET"}, provider="openai")
    turn.record_response(None, provider="openai")
    for usage in (None, {"input_tokens": -1}, {"input_tokens": float("nan")}, {"a": "SECRET"}):
        turn.record_usage("openai", "m", usage)
    turn.record_usage("openai", "m", {"input_tokens": 1}, cost="SECRET")
    turn.record_failure(KeyError(), "SECRET", "lookup")
    turn.record_failure("SECRET", "tool", "lookup")

    assert sent("usage") == sent("failure") == []
    assert sink.drops() == {
        ("usage", "unreadable_response"): 2,
        ("usage", "invalid"): 5,
        ("failure", "invalid"): 2,
    }
    assert "dropped" in caplog.text
    assert "SECRET" not in caplog.text


def test_threads_and_tasks_share_an_exporter(exporter, turn, sink):
    def record(_):
        for _ in range(1500):
            turn.record_usage("openai", "m", {"input_tokens": 1})

    async def main():
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(record, range(8)))
        return await exporter.aflush(20)

    assert asyncio.run(main())
    ids = [event["event_id"] for event in sink.events("usage")]
    assert len(ids) == len(set(ids)) == 12_000


def test_an_adapters_event_keeps_its_identity_and_only_known_fields(exporter, sink, sent):
    base = {"event_id": "e1", "timestamp": "2027-01-02T10:00:00Z", "agent_id": "a", "x": "SECRET"}
    usage = {"type": "usage", "provider": "anthropic", "model": "m", "usage": {"input_tokens": 1}}
    failure = {"type": "failure", "category": "guardrail", "operation": "r", "outcome": "rejected"}
    rule = {"name": "r", "stage": "tool_input", "attempt": 1}

    assert exporter.record_event({**base, **usage, "source": "managed_agents"})
    assert exporter.record_event({**base, **failure, "guardrail": rule, "error_code": "SECRET"})
    assert not exporter.record_event({**usage, "timestamp": base["timestamp"]})

    del base["x"]
    assert sent("usage") == [{**base, **usage, "project_id": "p", "source": "managed_agents"}]
    assert sent("failure") == [{**base, **failure, "project_id": "p", "guardrail": rule}]
    assert sink.drops() == {("usage", "invalid"): 1}


def test_an_adapters_event_that_is_no_mapping_is_counted(exporter, sink, sent):
    assert not exporter.record_event(None)

    assert (sent("usage"), sink.drops()) == ([], {("usage", "invalid"): 1})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "no destination"),
        ({"url": "http://127.0.0.1:1"}, "needs a token"),
        ({"url": "http://127.0.0.1:1", "token": "a\nb"}, "needs a token"),
        ({"url": "127.0.0.1:1", "token": "t"}, "must look like"),
        ({"url": "http://user:SECRET@127.0.0.1:1", "token": "t"}, "must look like"),
        ({"url": "http://127.0.0.1:1", "topic": "projects/p/topics/t"}, "not both"),
        ({"topic": "events"}, "projects/PROJECT/topics/TOPIC"),
        ({"project_id": "", "url": "http://127.0.0.1:1", "token": "t"}, "project_id"),
    ],
)
def test_a_mistake_in_configuration_is_a_clear_error(arguments, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        Exporter(**{"project_id": "p", **arguments})
    assert "SECRET" not in str(raised.value)


def test_the_destination_comes_from_the_environment(monkeypatch, sink):
    monkeypatch.setenv("METERLINE_URL", sink.url + "/prefix/")
    monkeypatch.setenv("METERLINE_TOKEN", "from-env")
    with Exporter(project_id="p") as exporter:
        exporter.session().turn().record_usage("openai", "m", {"input_tokens": 1})

    [(path, headers, _)] = sink.requests
    assert (path, headers["Authorization"]) == ("/prefix/v1/events", "Bearer from-env")
    assert headers["Content-Encoding"] == "gzip"


def test_importing_loads_no_heavy_or_optional_package():
    heavy = "{'pydantic', 'openai', 'anthropic', 'google.pubsub_v1', 'asyncio'}"
    program = f"import sys, meterline; print(sorted({heavy} & sys.modules.keys()))"

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
