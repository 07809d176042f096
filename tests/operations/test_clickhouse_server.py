"""The path that a ClickHouse server takes: its HTTP client, outages and several processes."""

import pytest

from meterline_store.connection import Store
from tests.clickhouse_front import Front
from tests.command import Running, meterline
from tests.service import ADMIN_TOKEN, T0, Service, eventually, failure, ok, usage

MEMORY_LIMIT_EXCEEDED, TOO_MANY_PARTS, QUORUM_IS_BUSY = 241, 252, 286


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    with Front(tmp_path_factory.mktemp("front")) as front:
        yield front


@pytest.fixture(scope="module")
def remote(front):
    service = Service(Store.server(front.url))
    yield service
    service.close()


def post(project, *events):
    return project.service.http.post("/v1/events", content=project.batch(events))


def test_reports_are_the_same_through_the_http_client(remote, service):
    name = "o'brien \\ \t\n 李"
    events = [usage(participant_name=name, cost="0.000000000001"), usage(), failure()]
    answers = []
    for each in (remote, service):
        project = each.project("same/project")
        project.send(*events)
        project.roll_up()
        window = {"start": T0, "end": T0.replace(hour=12)}
        answers.append(
            [
                project.report("cost", group_by="user,usage_type", interval="hour", **window),
                project.report("llm_proxy_usage_by_agent_user", user=name, limit=5),
                project.failures(**window),
                project.get("/usage", report="cost", format="csv").text,
                ok(project.request("POST", "/erasures", json={"participant_name": name})),
                project.report("cost", group_by="user"),
            ]
        )
    assert answers[0] == answers[1]
    assert answers[0][1]["usage"][0]["participant_name"] == name


def test_long_lists_fit_in_a_servers_parameters(remote):
    projects = [f"{n:0>4}" + "李'" * 60 for n in range(700)]
    ok(post(remote.project(), *(usage(project_id=each) for each in projects)))
    assert remote.project(projects[-1]).report("cost")["totals"]["cost"] == "0.002"
    ids = list(range(2**63, 2**63 + 20_000))
    sql = "SELECT {last:UInt64} IN {ids:Array(UInt64)} AS found, length({ids:Array(UInt64)}) AS n"
    assert remote.store.rows(sql, {"ids": ids, "last": ids[-1]}) == [{"found": 1, "n": 20_000}]


@pytest.mark.parametrize("code", [MEMORY_LIMIT_EXCEEDED, TOO_MANY_PARTS])
def test_a_refused_insert_is_never_acknowledged_and_can_be_sent_again(front, remote, code):
    project, events = remote.project(), [*(usage() for _ in range(99)), usage(usage="none")]
    front.plant(refused_inserts=[code])
    refused = post(project, *events)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
    assert ok(post(project, *events))["accepted"] == 99
    answer = project.report("cost")
    assert (answer["totals"]["calls"], answer["completeness"]["rejected"]) == (99, 1)


def test_an_insert_that_overlaps_another_replicas_waits_its_turn(front, remote):
    project = remote.project()
    front.plant(refused_inserts=[QUORUM_IS_BUSY] * 2)
    project.send(usage())
    assert project.report("cost")["totals"]["calls"] == 1


def test_an_insert_whose_answer_is_lost_counts_once_when_sent_again(front, remote):
    project, call = remote.project(), usage(cost="1")
    project.send(usage(cost="1"))
    front.plant(lost_answers=1)
    assert post(project, call).status_code == 503
    front.plant(lost_answers=0)
    project.send(call)
    assert project.report("cost")["totals"]["cost"] == "2"


def test_what_was_acknowledged_outlives_a_kill_and_the_api_recovers_by_itself(front, remote):
    project = remote.project()
    project.send(usage())
    front.kill()
    for response in (post(project, usage()), project.get("/usage"), remote.http.get("/readyz")):
        assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    assert remote.http.get("/healthz").status_code == 200
    front.start()
    project.send(usage())
    assert project.report("cost")["totals"]["calls"] == 2


def test_a_server_is_migrated_on_request_and_then_shared_by_several_processes(front, remote):
    remote.store.execute("CREATE DATABASE several")
    settings = {"clickhouse_url": f"{front.url}/several", "admin_token": ADMIN_TOKEN}
    assert "Run `meterline migrate`" in meterline("worker", **settings).stderr
    assert "Applied create_usage.sql" in meterline("migrate", **settings).stdout
    arguments = ("serve", "--port", 0, "--no-worker")
    with (
        Running(*arguments, **settings) as one,
        Running(*arguments, **settings) as other,
        Running("worker", **settings),
    ):
        call, token = usage(cost="1"), one.project("p").token("billing")
        one.project("p").send(call)
        other.project("p").send(call | {"cost": "2"})
        eventually(lambda: remote.store.rows("SELECT 1 FROM several.rollup_builds"))
        assert other.project("p").report("cost", token=token)["totals"]["cost"] == "1"
