"""The context of an issue, an agent and a session."""

from datetime import datetime, timedelta

from tests.service import T0, failure, ok, usage

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_an_issue_is_split_by_version_provider_and_model(project):
    old = {"agent_version": "1", "provider": "openai", "model": "m1", "agent_name": "pricing"}
    new = [failure(T0 + n * HOUR, **old | {"agent_version": "2", "model": "m2"}) for n in (1, 2, 3)]
    project.send(failure(T0 - 40 * DAY, **old), failure(**old), failure(**old), *new)
    project.send(failure(agent_id=None), failure(operation="unrelated", **old), *new)
    path = f"/agents/failures/{project.failures()['issues'][0]['fingerprint']}"
    for _ in range(2):
        context = ok(project.get(path))
        issue = context["issue"]
        assert datetime.fromisoformat(issue["first_seen_ever"]) == T0 - 40 * DAY
        assert issue["count"] == sum(issue["trend"]) == issue["outcomes"]["failed"] == 6
        assert len(issue["trend"]) == len(context["trend_starts"])
        assert columns(context["versions"], "agent_name", "agent_version", "count") == [
            ("pricing", "2", 3),
            ("pricing", "1", 2),
            (None, None, 1),
        ]
        assert datetime.fromisoformat(context["versions"][0]["first_seen"]) == T0 + HOUR
        assert columns(context["providers"], "provider", "count") == [("openai", 5), (None, 1)]
        assert columns(context["models"], "model", "count") == [("m2", 3), ("m1", 2), (None, 1)]
        project.roll_up()
    assert ok(project.get(path, start="1971-01-01"))["issue"]["count"] == 7
    quiet = ok(project.get(path, start=T0, end=T0))
    assert (quiet["issue"]["count"], quiet["versions"]) == (0, [])


def test_an_issues_history_survives_an_edit_that_moves_the_line(project):
    project.send(
        failure(T0 - 20 * DAY, frames=[{"line": 2}]),
        failure(T0 - DAY, frames=[{"line": 4}]),
        failure(frames=[{"line": 7}]),
        failure(T0 - DAY, frames=[{"line": 7}], error_class="ValueError"),
        failure(T0 - DAY, frames=[{"line": 7}], operation="other"),
    )
    latest = project.failures(sort="latest")["issues"][0]["fingerprint"]
    related = ok(project.get(f"/agents/failures/{latest}"))["related"]
    assert [(each["frames"][0]["line"], each["count"]) for each in related] == [(4, 1), (2, 0)]


def test_an_unknown_issue_is_not_found(project):
    assert project.get(f"/agents/failures/{'0' * 16}").status_code == 404


def test_an_agents_failures_stand_beside_its_calls_by_hour(project):
    calls = [usage(agent_name="pricing"), usage(), usage(T0 + 2 * HOUR), usage(agent_id="a2")]
    project.send(*calls, failure(), failure(T0 + HOUR, outcome="retry"), failure(agent_id="a2"))
    project.send(*calls)
    for _ in range(2):
        answer = project.get("/agents/failure-rate", agent="pricing", start=T0, end=T0 + 3 * HOUR)
        hours = columns(ok(answer)["hours"], "calls", "failed", "retry")
        assert hours == [(2, 1, 0), (0, 0, 1), (1, 0, 0)]
        project.roll_up()
    assert ok(project.get("/agents/failure-rate", agent="a1", start=T0, end=T0)) == {"hours": []}


def test_a_sessions_failures_come_in_order_however_old(project):
    events = [failure(T0 - 60 * DAY + n * HOUR, session_id="s/'1") for n in range(101)]
    project.send(*reversed(events), failure(session_id="s2"))
    project.send(*events)
    pages = [ok(project.get("/sessions/failures", session="s/'1", offset=n)) for n in (0, 100)]
    assert [page["has_more"] for page in pages] == [True, False]
    assert [e["event_id"] for p in pages for e in p["events"]] == [e["event_id"] for e in events]
