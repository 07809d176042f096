import json
import random
from datetime import timedelta
from itertools import islice

import pytest

from meterline_store import reprice as repricing
from meterline_store.clock import now_ms, now_us
from tests.finance.books import M, call, entry, paid, reprice, set_book
from tests.service import T0, ok, usage

HOUR, MS = timedelta(hours=1), timedelta(milliseconds=1)


def totals(project):
    found = project.report("cost", start="2020-01-01")["totals"]
    return found["cost"], found["calls"], found["unpriced_calls"]


def test_each_call_gets_the_rate_of_its_own_time_and_a_stated_cost_stands(project):
    events = [call(T0 - MS), call(T0), paid("0.25"), call(model="other")]
    project.send(*events)
    project.roll_up()
    set_book(project, entry(input_tokens="1"), entry(input_tokens="3") | {"from": T0.isoformat()})
    change = {"calls_changed": 2, "cost_before": "0.25", "cost_after": "4.25"}

    project.send(*events)
    assert reprice(project, dry_run=True) == change
    assert totals(project) == ("0.25", 4, 3)

    assert reprice(project) == change
    assert totals(project) == ("4.25", 4, 1)
    assert reprice(project) == {"calls_changed": 0, "cost_before": "4.25", "cost_after": "4.25"}

    set_book(project, entry(input_tokens="9"))
    project.send(*events)
    project.roll_up()
    assert totals(project) == ("4.25", 4, 1)
    assert reprice(project)["cost_after"] == totals(project)[0] == "18.25"


def test_only_the_window_of_the_project_is_touched(project):
    other = project.service.project()
    for each in (project, other):
        each.send(call(T0 - MS), call(T0), call(T0 + HOUR))
        set_book(each, entry(input_tokens="0"))
    changed = reprice(project, T0.isoformat(), end=(T0 + HOUR).isoformat())["calls_changed"]
    assert (changed, totals(project), totals(other)) == (1, ("0", 3, 2), ("0", 3, 3))


def test_an_interrupted_run_leaves_whole_reports_and_can_be_repeated(project, monkeypatch):
    monkeypatch.setattr(repricing, "_ROWS_A_STEP", 1)
    project.send(*(call(T0 + n * HOUR) for n in range(4)))
    set_book(project, entry(input_tokens="1"))
    run = repricing.reprice(project.service.store, project.id, 0, now_ms(), dry_run=False)
    assert [step.progress for step in islice(run, 4)][-1] == 0.5
    assert totals(project) == ("2", 4, 2)

    answer = project.request("POST", "/reprice", json={"start": "2020-01-01", "progress": True})
    *earlier, last = map(json.loads, answer.text.splitlines())
    assert not any(line["done"] for line in earlier)
    assert (last["done"], last["calls_changed"], last["cost_after"]) == (True, 2, "4")


def test_a_revision_that_began_earlier_is_not_undone(project):
    project.send(call(participant_name="ada"))
    set_book(project, entry(input_tokens="1"))
    version = 2**63 + now_us() + 1000
    reprice(project)
    project.service.store.execute(
        "INSERT INTO usage_events SELECT * REPLACE ({v:UInt64} AS version, '' AS participant_name)"
        " FROM usage_events FINAL WHERE project_id = {p:String}",
        {"v": version, "p": project.id},
    )
    [row] = project.report("cost", group_by="user")["usage"]
    assert row["participant_kind"] == "unknown"


def random_book(rng):
    def amount():
        return rng.choice(["0", "1000000", "999999.999999999999", f"{rng.random() * 20:.12f}", "3"])

    def start():
        return {"from": (T0 + rng.randrange(-2, 30) * HOUR + rng.randrange(10**6) * MS).isoformat()}

    prices = [
        {"provider": provider, "model": model, "above_prompt_tokens": rng.choice([0, 0, 1000])}
        | {"service_tier": rng.choice(["standard", "standard", "batch"])}
        | {"per_million": {name: amount() for name in rng.sample(TOKENS, 2)}}
        | {"per_unit": {name: amount() for name in rng.sample(OTHERS, 1)}}
        | start()
        for provider, model in rng.choices(MODELS, k=12)
    ]
    return {
        "prices": prices,
        "discounts": [
            {"provider": provider, "percent": f"{rng.random() * 100:.6f}"} | start()
            for provider, _ in rng.sample(MODELS, 3)
        ],
        "surcharges": [{"percent": p} | start() for p in ("999.999999", "0", "0.000001", "7.5")],
    }


TOKENS = ["input_tokens", "cache_read_tokens", "cache_write_1h_tokens", "reasoning_tokens"]
OTHERS = ["runtime_seconds", "web_searches", "renders"]
MODELS = [
    ("acme", "m"),
    ("acme", "m-2026-07-09"),
    ("openai", "gpt-6.1-sol"),
    ("anthropic", "claude-haiku-5-5"),
    ("deepseek", "deepseek-chat"),
    ("perplexity", "sonar"),
]


def random_call(rng):
    provider, model = rng.choice(MODELS)
    counts = [0, 1, 7, 1000, 1001, 300_000, 10**11]
    quantities = {name: rng.choice(counts) for name in rng.sample(TOKENS, rng.randrange(4))}
    for name in rng.sample(OTHERS, rng.randrange(3)):
        quantities[name] = rng.choice([0, 2, 0.000001, round(rng.random() * 1000, 6)])
    return usage(
        T0 + rng.randrange(30 * 3_600_000) * MS,
        provider=provider,
        model=model,
        usage=quantities,
        service_tier=rng.choice([None, None, "batch"]),
        inference_geo=rng.choice([None, "us"]),
        cost=rng.choice([None, None, None, "0", "0.000123456789"]),
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_reprice_gives_what_ingest_would_have(service, seed, monkeypatch):
    monkeypatch.setattr(repricing, "_KINDS_A_QUERY", 15)
    rng = random.Random(seed)
    events, repriced, fresh = (
        [random_call(rng) for _ in range(500)],
        *(service.project() for _ in range(2)),
    )
    ok(repriced.request("PUT", "/prices", json=random_book(rng)))
    repriced.send(*events)
    book = random_book(rng) if seed else {}
    for project in (repriced, fresh):
        ok(project.request("PUT", "/prices", json=book))
    fresh.send(*events)

    def costs(project):
        return {
            each["event_id"]: [
                (line["usage_type"], line["cost"], line["list_cost"]) for line in each["lines"]
            ]
            for each in ok(project.get("/calls", limit=1000))["calls"]
        }

    before, answer, expected = costs(repriced), reprice(repriced), costs(fresh)
    assert costs(repriced) == expected
    assert answer["calls_changed"] == sum(before[key] != expected[key] for key in expected) > 0
    assert answer["cost_after"] == totals(fresh)[0]
    assert reprice(repriced)["calls_changed"] == reprice(fresh)["calls_changed"] == 0


def test_a_call_that_two_sources_recorded_is_changed_once(project):
    project.send(call(response_id="r1"), call(response_id="r1", source="otlp"))
    set_book(project, M | {"per_million": {"input_tokens": "1"}})
    assert reprice(project) == {"calls_changed": 1, "cost_before": "0", "cost_after": "1"}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "start"),
        ({"start": "2027-02-01", "end": "2027-01-01", "progress": True}, "start"),
        ({"start": "2020-01-01", "dryrun": True}, "dryrun"),
    ],
)
def test_a_bad_request_is_refused_by_field(project, body, named):
    answer = project.request("POST", "/reprice", json=body)
    assert answer.status_code in (400, 422)
    assert named in answer.json()["detail"]
