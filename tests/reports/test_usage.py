"""The rules of GET /usage, one at a time."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from meterline_reports.usage import report
from tests.service import T0, activity, usage


def column(answer, name):
    return [row[name] for row in answer["usage"]]


def test_an_unknown_model_is_unpriced_and_a_free_call_is_not(project):
    project.send(usage(cost="1"), usage(model="unheard-of"), usage(cost="0"))
    assert project.report("cost_by_agent")["usage"] == [
        {"agent_id": "a1", "agent_name": "a1", "cost": "1", "list_cost": "1"}
        | {"calls": 3, "total_tokens": 3000, "unpriced_calls": 1}
    ]


def test_an_agent_is_its_id_and_shows_its_latest_name(project):
    annotated = {"meshagent.io/agent.id": "a1", "meshagent.io/agent.name": "new"}
    project.send(usage(T0 + timedelta(hours=1), agent_id=None, annotations=annotated))
    project.send(
        usage(agent_name="old", charged_principal="a2", service_account="a2"),
        usage(agent_id="a2", agent_name="other"),
        usage(agent_id=None),
    )
    answer = project.report("cost_by_agent")
    assert (column(answer, "agent_name"), column(answer, "calls")) == (["new", "other"], [2, 1])
    assert project.report("cost")["totals"]["calls"] == 4
    for only in (
        {"agent": "a1"},
        {"agent": "new"},
        *({"annotations": json.dumps({key: value})} for key, value in annotated.items()),
    ):
        assert project.report("cost", **only)["totals"]["calls"] == 2


def test_users_are_named_anonymous_or_unknown_whatever_they_call_themselves(project):
    project.send(
        usage(participant_name="Anonymous", usage={"input_tokens": 3}),
        usage(participant_name="hidden", anonymous=True, usage={"input_tokens": 2}),
        usage(usage={"input_tokens": 1}),
    )
    answer = project.report("llm_proxy_usage_by_agent_user")
    assert column(answer, "participant_name") == ["Anonymous", "Anonymous", "Unknown user"]
    assert column(answer, "participant_kind") == ["user", "anonymous", "unknown"]


@pytest.mark.parametrize(
    "only",
    [
        {"users": "nobody, ada"},
        {"room": "lobby"},
        {"provider": "xai"},
        {"model": "grok-4"},
        {"usage_type": "web_searches"},
        {"annotations": '{"team": "sales", "env": "prod"}'},
        {"session": "s1"},
    ],
)
def test_each_filter_keeps_only_its_calls(project, only):
    wanted = {"participant_name": "ada", "room": "lobby", "provider": "grok", "model": "grok-4"}
    wanted |= {"usage": {"web_searches": 2}, "annotations": {"team": "sales", "env": "prod"}}
    project.send(usage(session_id="s1", **wanted), usage(annotations={"team": "sales"}))
    for _ in range(2):
        totals = project.report("llm_proxy_usage", **only)["totals"]
        assert totals == {"calls": 1, "total_tokens": 0, "usage": {"web_searches": 2}}
        project.roll_up()


def test_other_spellings_of_a_provider_and_model_are_one_row(project):
    project.send(usage(), usage(provider="OpenAI", model="openai/gpt-6.1-sol"))
    [row] = project.report("cost", group_by="provider,model")["usage"]
    assert (row["provider"], row["model"], row["cost"]) == ("openai", "gpt-6.1-sol", "0.004")


def test_by_usage_type_a_stated_cost_is_a_line_of_its_own_and_calls_do_not_add(project):
    project.send(usage(usage={"input_tokens": 1000, "output_tokens": 100}), usage(cost="0.5"))
    answer = project.report("cost", group_by="usage_type")
    assert [(r["usage_type"], r["quantity"], r["cost"]) for r in answer["usage"]] == [
        ("stated", 0, "0.5"),
        ("input_tokens", 2000, "0.002"),
        ("output_tokens", 100, "0.001"),
    ]
    assert (answer["totals"]["calls"], answer["totals"]["cost"]) == (2, "0.503")
    tokens = project.report("llm_proxy_usage", group_by="usage_type")
    assert column(tokens, "usage_type") == ["input_tokens", "output_tokens"]


def test_money_is_exact_from_a_picodollar_to_billions(project):
    project.send(*(usage(cost="999999999.999999999999") for _ in range(30)), usage(cost="1e-12"))
    for _ in range(2):
        assert project.report("cost")["totals"]["cost"] == "29999999999.999999999971"
        project.roll_up()


@pytest.mark.parametrize("group_by", ["agent", "user"])
def test_pages_are_in_a_stable_order_and_totals_cover_them_all(project, group_by):
    project.send(
        *(usage(agent_id=f"a{n}", participant_name=f"u{n}", cost=str(n % 3)) for n in range(25))
    )
    whole = project.report("cost", group_by=group_by)
    pages = [project.report("cost", group_by=group_by, limit=10, offset=n) for n in (0, 10, 20, 30)]
    assert [row for page in pages for row in page["usage"]] == whole["usage"]
    assert [page["has_more"] for page in pages] == [True, True, False, False]
    assert all(page["totals"] == whole["totals"] for page in pages)
    costs = [Decimal(cost) for cost in column(whole, "cost")]
    assert costs == sorted(costs, reverse=True)


def test_an_unpaged_report_past_the_limit_is_refused_not_cut_short(project, monkeypatch):
    monkeypatch.setattr(report, "MAX_ROWS", 2)
    project.send(*(usage(session_id=str(n)) for n in range(3)))
    response = project.get("/usage", group_by="session")
    assert response.status_code == 400
    assert "limit and offset" in response.json()["detail"]


def test_the_window_is_exact_to_the_millisecond_and_defaults_to_30_days(project):
    ms = timedelta(milliseconds=1)
    project.send(*(usage(T0 + n * ms) for n in range(4)), usage(T0 - timedelta(days=28)))
    assert project.report("cost", start=T0 + ms, end=T0 + 3 * ms)["totals"]["calls"] == 2
    assert project.report("cost")["totals"]["calls"] == 4
    assert project.report("cost", start=T0, end=T0)["usage"] == []


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ("day", {"10-24T00:00:00+02:00": 24, "10-25T00:00:00+02:00": 25}),
        ("week", {"10-19T00:00:00+02:00": 49}),
        ("month", {"10-01T00:00:00+02:00": 49}),
    ],
)
def test_periods_follow_the_zones_clock_when_it_goes_back(project, interval, expected):
    first = datetime(2026, 10, 23, tzinfo=UTC)
    project.send(*(usage(first + timedelta(hours=n)) for n in range(96)))
    window = {"start": "2026-10-24", "end": "2026-10-26", "tz": "Europe/Berlin"}
    for _ in range(2):
        rows = project.report("cost", interval=interval, **window)["usage"]
        assert {row["period_start"][5:]: row["calls"] for row in rows} == expected
        hours = column(project.report("cost", interval="hour", **window), "period_start")
        assert len(hours) == 49
        assert {"2026-10-25T02:00:00+02:00", "2026-10-25T02:00:00+01:00"} <= set(hours)
        project.roll_up()


def test_agents_and_participants_minutes_are_apart(project):
    project.send(
        *(activity(T0 + timedelta(minutes=n), agent_id="a1", room="lobby") for n in range(3)),
        activity(agent_id="a1", room="lobby", participant_name="ada"),
    )
    assert project.report("active_agents")["usage"] == [
        {"agent_id": "a1", "agent_name": "a1", "runtime_minutes": 3}
    ]
    [row] = project.report("active_room_participants")["usage"]
    assert (row["room"], row["participant_name"], row["connected_minutes"]) == ("lobby", "ada", 1)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"report": "profit"}, "report:"),
        ({"start": "yesterday"}, "start: must be an ISO 8601"),
        ({"start": "2027-01-02", "end": "2027-01-01"}, "start: must not be after end"),
        ({"tz": "Mars/Olympus"}, "tz: must be an IANA"),
        ({"interval": "hour", "start": "2000-01-01"}, "10,000 periods"),
        ({"group_by": "agent); DROP TABLE usage_events"}, "group_by:"),
        ({"annotations": "[]"}, "annotations: must be a JSON object"),
        ({"limit": 0}, "limit:"),
        ({"agnet": "a1"}, "agnet:"),
        ({"report": "active_agents", "model": "m"}, "cannot be grouped or filtered by model"),
    ],
)
def test_a_bad_parameter_is_refused_with_its_cause(project, query, cause):
    response = project.get("/usage", **query)
    assert response.status_code in (400, 422)
    assert cause in response.json()["detail"]
