"""Past a limit comes a quick refusal, and one project's excess is not another's problem."""

import gzip
import re
import resource
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import httpx2
import pytest

from meterline.vocabulary import MAX_BATCH_BYTES
from meterline_ingester.backlog import Backlog, BusyError
from meterline_reports import admission
from meterline_reports.usage.report import UsageReport
from meterline_store import connection
from meterline_store.connection import QueryTooLargeError
from tests.command import serve
from tests.service import bearer, ok, usage


def test_one_projects_heavy_reports_stop_neither_ingest_nor_another_project(service, monkeypatch):
    heavy, other, release = service.project(), service.project(), threading.Event()
    page, places = UsageReport.page, admission.RUNNING_IN_A_PROJECT + admission.WAITING_IN_A_PROJECT

    def slow_for_one_project(report):
        if report.fields[0] == "session_id":
            release.wait(60)
        return page(report)

    monkeypatch.setattr(UsageReport, "page", slow_for_one_project)
    with ThreadPoolExecutor(places + 1) as pool:
        asked = [pool.submit(heavy.get, "/usage", group_by="session") for _ in range(places + 1)]
        try:
            refused = next(as_completed(asked)).result()
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            heavy.send(usage())
            other.send(usage())
            assert other.report("cost")["totals"]["calls"] == 1
        finally:
            release.set()
    assert sorted(each.result().status_code for each in asked) == [200] * places + [429]


def test_a_flood_waits_behind_itself_and_is_refused_before_another_sender_is():
    class Piece(str):
        size = MAX_BATCH_BYTES // 8

    backlog = Backlog()
    backlog.add("flood", [Piece("flood")] * 8)
    with pytest.raises(BusyError):
        backlog.add("flood", [Piece("flood")])
    backlog.add("quiet", [Piece("quiet")])
    assert backlog.take(2 * Piece.size) == ["flood", "quiet"]


def test_a_query_past_its_time_or_memory_is_stopped_with_the_cause(project, monkeypatch):
    store = project.service.store
    with pytest.raises(QueryTooLargeError, match="1024 MiB"):
        store.rows("SELECT groupArray(repeat('x', 100000)) FROM numbers(100000)")
    monkeypatch.setitem(connection._READ_SETTINGS, "max_execution_time", 0.1)
    monkeypatch.setattr(
        UsageReport, "page", lambda _: store.rows("SELECT max(number) FROM system.numbers")
    )
    response = project.get("/usage")
    assert response.status_code == 400
    assert "ask for less" in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status"),
    [(lambda: b" " * (admission.MAX_BODY_BYTES + 1), 413), (lambda: b"[" * 10**6, 400)],
)
def test_a_huge_or_deep_json_body_is_refused(project, body, status):
    headers = bearer(project.token("admin")) | {"Content-Type": "application/json"}
    response = project.service.http.post(f"{project.path}/tokens", content=body(), headers=headers)
    assert response.status_code == status


def size_of(pid, name):
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux's /proc")
def test_under_a_memory_cap_bodies_that_expand_to_the_limit_and_past_it_are_survived(tmp_path):
    at_the_limit = gzip.compress((b" " * (2**18 - 1) + b"\n") * 256, 1)
    bodies = [at_the_limit, at_the_limit * 8] * 12
    with serve(tmp_path) as server, ThreadPoolExecutor(len(bodies)) as pool:
        pid = server.process.pid
        resource.prlimit(pid, resource.RLIMIT_DATA, (size_of(pid, "VmData") + 2 * 2**30,) * 2)
        headers = bearer(server.project("flood").token("ingest")) | {"Content-Encoding": "gzip"}

        def post(body):
            url = f"{server.url}/v1/events"
            return httpx2.post(url, content=body, headers=headers, timeout=60).status_code

        statuses = set(pool.map(post, bodies))
        assert {200, 413} <= statuses <= {200, 413, 429}
        ok(server.http.get("/readyz"))
        assert size_of(pid, "VmHWM") < 2**30
