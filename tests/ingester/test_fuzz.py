"""Whatever a batch holds, each line is either stored or refused, and the rest are unharmed."""

import random

import orjson
import pytest

from tests.service import activity, event, failure, ok, usage

ODD_VALUES = [
    *(None, True, 0, -1, 2**63, 10**11, 1e-320, 1e11, -0.0, 0.9999999, 1e308),
    *("", " ", "\0", "\\", "'", "é" * 600, "\u202e", "1e-99", "999999999.9999999999999"),
    *("0000-00-00T00:00:00Z", "2026-12-31T23:59:60Z", "2026-01-01T00:00:00+99:00"),
    *([], [[]], [{}], {}, {"": ""}, {"line": 2**40}, {"meshagent.io/agent.id": ""}),
]


def valid_events():
    guardrail = {"name": "pii", "stage": "input", "attempt": 1}
    return [
        usage(usage={"input_tokens": 5, "runtime_seconds": 1.5}, annotations={"team": "a"}),
        usage(cost="1.5", service_tier="flex", source="otlp", response_id="r", anonymous=False),
        activity(room="r", participant_name="p", annotations={"meshagent.io/agent.id": "a"}),
        failure(frames=[{"line": 1, "column": 2}], guardrail=guardrail, http_status=500),
        failure(provider="openai", model="m", error_code="server_error"),
        event("dropped", kind="usage", reason="invalid", count=1),
    ]


def with_an_odd_value(value, rng):
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and rng.random() < 0.7:
        with_an_odd_value(value[key], rng)
    else:
        value[key] = rng.choice(ODD_VALUES)
    return value


def damaged(line, rng):
    at = rng.randrange(len(line))
    return (line[:at] + rng.randbytes(rng.randrange(3)) + line[at + 1 :]).replace(b"\n", b"")


@pytest.mark.parametrize("seed", range(2))
def test_odd_and_damaged_lines_never_fail_a_batch_or_a_report(project, seed):
    rng, lines = random.Random(seed), []
    for _ in range(500):
        for each in valid_events():
            each["project_id"] = project.id
            lines += [damaged(orjson.dumps(each), rng), orjson.dumps(with_an_odd_value(each, rng))]
    headers = {"Authorization": f"Bearer {project.token('ingest')}"}
    receipt = ok(
        project.service.http.post("/v1/events", content=b"\n".join(lines), headers=headers)
    )
    assert receipt["accepted"] > 500 < receipt["rejected"]
    assert receipt["accepted"] + receipt["rejected"] == len(lines)
    assert project.report("cost", group_by="agent,user,model,usage_type")["usage"]
    assert project.failures()["issues"]
