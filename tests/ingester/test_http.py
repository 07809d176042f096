"""POST /v1/events."""

import codecs
import gzip
import socket
from datetime import timedelta

import orjson
import pytest

from meterline.vocabulary import MAX_BATCH_BYTES, MAX_LINE_BYTES
from tests.service import T0, activity, bearer, event, failure, ok, usage

MARKER = "s3cret-marker"


def post(project, body, token=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return project.service.http.post(
        "/v1/events", content=body, headers=headers | (bearer(token) if token else {})
    )


def test_a_batch_reads_the_same_with_gzip_a_bom_crlf_and_blank_lines(project):
    lines = project.batch([usage(), usage(usage=None), usage(unknown_field=MARKER)]).split(b"\n")
    body = codecs.BOM_UTF8 + b"\r\n\r\n".join(lines) + b"\r\n \n"
    expected = {
        "accepted": 2,
        "rejected": 1,
        "errors": [{"line": 3, "field": "usage", "reason": "must be a JSON object"}],
    }
    assert ok(post(project, body)) == expected
    assert ok(post(project, gzip.compress(body), content_encoding="gzip")) == expected
    answer = project.report("cost")
    assert (answer["totals"]["calls"], answer["completeness"]["rejected"]) == (2, 1)
    assert ok(post(project, b"")) == {"accepted": 0, "rejected": 0, "errors": []}


BAD_LINES = [
    (usage(type=MARKER), "type", "must be usage"),
    (usage(event_id="x" * 129), "event_id", "at most 128"),
    (usage(event_id=7), "event_id", "must be a string"),
    (usage(timestamp="2027-01-02T10:00:00"), "timestamp", "with an offset"),
    (usage(timestamp="2027-02-30T10:00:00Z"), "timestamp", "that exists"),
    (usage(timestamp="9999-01-01T00:00:00Z"), "timestamp", "7 days ahead"),
    (usage(timestamp="0001-01-01T00:00:00+14:00"), "timestamp", "20 years ago"),
    (usage(model=None), "model", "must be a string"),
    (usage(usage={"input_tokens": "7"}), "usage", "must be numbers"),
    (usage(usage={"input_tokens": True}), "usage", "must be numbers"),
    (usage(usage={"input_tokens": -1}), "usage", "at least 0"),
    (usage(usage={"input_tokens": 1.5}), "usage", "whole numbers"),
    (usage(usage={"input_tokens": 10**12}), "usage", "at most 100,000,000,000"),
    (usage(usage={f"{MARKER} ": 1}), "usage", "identifier"),
    (usage(usage={"stated": 1}), "usage", "not usage types"),
    (usage(cost=0.5), "cost", "must be a string"),
    (usage(cost="-1"), "cost", "decimal string"),
    (usage(annotations={MARKER: 1}), "annotations", "must be a string"),
    (usage(annotations={str(n): "" for n in range(65)}), "annotations", "at most 64"),
    (activity(), "agent_id", "is required"),
    (failure(operation=f"key is {MARKER}"), "operation", "identifier"),
    (failure(error_class=f"Error: {MARKER}"), "error_class", "identifier"),
    (failure(outcome=MARKER), "outcome", "must be 'failed'"),
    (failure(frames=[{"line": 0}]), "frames.0.line", "at least 1"),
    (usage(padding="x" * MAX_LINE_BYTES), "", "256 KiB"),
]
UNREADABLE_LINES = [
    f'{{"{MARKER}'.encode(),
    b"\xff\xfe",
    b'{"type":"usage","event_id":"\\ud800"}',
    b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
]


def test_each_bad_line_is_named_without_its_content_and_costs_no_good_one(project):
    lines = [project.batch([line]) for line, _, _ in BAD_LINES] + UNREADABLE_LINES
    response = post(project, b"\n".join([*lines, project.batch([usage()])]))
    receipt = ok(response)
    assert (receipt["accepted"], receipt["rejected"]) == (1, len(lines))
    assert [error["line"] for error in receipt["errors"]] == list(range(1, len(lines) + 1))
    causes = [cause[1:] for cause in BAD_LINES] + [("", "not valid")] * len(UNREADABLE_LINES)
    for error, (field, reason) in zip(receipt["errors"], causes, strict=True):
        assert error["field"] == field
        assert reason in error["reason"]
    listed = project.get("/rejections")
    assert sum(row["count"] for row in ok(listed)["rejections"]) == len(lines)
    stored = project.service.store.rows("SELECT * FROM rejections")
    assert MARKER not in response.text + listed.text + str(stored)


def test_a_failure_keeps_no_user_annotation_message_or_unlisted_code(project):
    extras = {"participant_name": MARKER, "annotations": {"note": MARKER}, "message": MARKER}
    project.send(failure(error_code=MARKER, **extras), failure(error_code="rate_limit_exceeded"))
    codes = {each["error_code"] for each in project.failures()["events"]}
    assert codes == {None, "rate_limit_exceeded"}
    assert MARKER not in str(project.service.store.rows("SELECT * FROM managed_agent_failures"))


def test_a_projects_token_writes_only_to_that_project(service):
    mine, theirs = service.project(), service.project()
    body = mine.batch([usage()]) + b"\n" + theirs.batch([usage()])
    assert ok(post(mine, body, mine.token("ingest")))["errors"] == [
        {"line": 2, "field": "project_id", "reason": "is not the token's project"}
    ]
    assert mine.report("cost")["completeness"]["rejected"] == 1
    assert theirs.report("cost")["completeness"]["rejected"] == 0
    assert theirs.report("cost")["usage"] == []
    assert post(mine, body, mine.token("usage")).status_code == 403
    assert post(mine, body, "wrong").status_code == 401


def test_years_of_history_go_in_one_batch(own_service):
    project = own_service.project()
    project.send(*(usage(T0 - timedelta(days=31 * months)) for months in range(120)))
    assert project.report("cost", start="2000-01-01")["totals"]["calls"] == 120


def test_a_repeat_in_another_offset_or_precision_is_the_same_event(project):
    call = usage(timestamp=f"{T0:%Y-%m-%d}T10:00:00.123Z")
    project.send(call)
    project.send(call | {"timestamp": f"{T0:%Y-%m-%d}T15:45:00.123456789+05:45"})
    assert project.report("cost")["totals"]["calls"] == 1


def test_line_numbers_hold_across_the_pieces_of_a_large_batch(project):
    events = [usage(padding="x" * 9000) for _ in range(1500)]
    events[1399] = usage(model="")
    receipt = ok(post(project, project.batch(events)))
    assert (receipt["accepted"], [error["line"] for error in receipt["errors"]]) == (1499, [1400])


@pytest.mark.parametrize(
    ("body", "encoding", "status", "cause"),
    [
        (lambda: gzip.compress(b"\0" * (MAX_BATCH_BYTES + 1), 1), "gzip", 413, "64 MiB"),
        (lambda: b"\n" * 1_000_001, "identity", 413, "1,000,000 lines"),
        (lambda: gzip.compress(orjson.dumps(usage()))[:-9], "gzip", 400, "valid gzip"),
        (lambda: b"{}", "br", 400, "must be gzip"),
    ],
)
def test_a_batch_that_cannot_be_opened_is_refused_whole(project, body, encoding, status, cause):
    response = post(project, body(), content_encoding=encoding)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_a_body_that_announces_too_much_is_refused_before_it_is_sent(project):
    head = (
        f"POST /v1/events HTTP/1.1\r\nHost: test\r\nContent-Length: {MAX_BATCH_BYTES + 1}\r\n"
        f"Authorization: Bearer {project.token('ingest')}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", project.service.http.base_url.port), 30) as peer:
        peer.sendall(head.encode())
        assert peer.recv(12) == b"HTTP/1.1 413"


def test_drops_show_in_the_report_of_their_kind_and_count_once(project):
    drop = event("dropped", kind="usage", reason="queue_full", count=7)
    project.send(drop, usage(), event("dropped", kind="failure", reason="invalid", count=2))
    project.send(drop)
    assert project.report("cost")["completeness"] == {
        "dropped": 7,
        "dropped_by_reason": {"queue_full": 7},
        "rejected": 0,
        "latest_event": f"{T0:%Y-%m-%dT%H:%M:%SZ}",
    }
    assert project.failures()["completeness"]["dropped"] == 2
    assert project.report("cost", end=T0)["completeness"]["dropped"] == 0
