"""meterline failures."""

import json
from datetime import UTC, datetime, timedelta

from tests.failures.in_process import run
from tests.service import failure


def test_an_issue_is_listed_shown_ignored_and_resolved(project):
    who = {"agent_name": "[red]\x1b[2J", "agent_version": "7", "session_id": "s1"}
    project.send(*(failure(frames=[{"line": n, "column": 5}], **who) for n in (2, 2, 4)))
    first, moved = (issue["fingerprint"] for issue in project.failures()["issues"])
    assert run(project, "failures")[0].split("\n")[1].split()[:2] == [first, "open"]

    shown, _ = run(project, "failures", "show", first)
    for words in ("KeyError in managed_python.quote_total", "2:5", r"[red]\x1b[2J", moved):
        assert words in shown
    assert run(project, "failures", "session", "s1")[0].count("KeyError") == 3

    assert "ignored until" in run(project, "failures", "ignore", first, "--until", "4h")[0]
    [ignored] = json.loads(run(project, "failures", "--state", "ignored", "--json")[0])["issues"]
    left = datetime.fromisoformat(ignored["ignored_until"]) - datetime.now(UTC)
    assert timedelta(hours=3) < left <= timedelta(hours=4)
    assert "is resolved (set by admin" in run(project, "failures", "resolve", first)[0]
    assert first not in run(project, "failures", "--state", "open,regressed")[0]
    assert "is open" in run(project, "failures", "reopen", first)[0]


def test_mistakes_are_named(project):
    unknown = "0" * 16
    assert "no issue" in run(project, "failures", "resolve", unknown)[1]
    assert "hexadecimal" in run(project, "failures", "show", "../tokens")[0]
    assert "ISO 8601" in run(project, "failures", "ignore", unknown, "--until", "soon")[0]
    assert "go after `resolve`" in run(project, "failures", "--project", "p", "resolve", unknown)[0]
