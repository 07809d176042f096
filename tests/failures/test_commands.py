"""meterline failures."""

import json
from datetime import UTC, datetime, timedelta

from tests.service import failure


def test_an_issue_is_listed_shown_ignored_and_resolved(project, command):
    who = {"agent_name": "[red]\x1b[2J", "agent_version": "7", "session_id": "s1"}
    project.send(*(failure(frames=[{"line": n, "column": 5}], **who) for n in (2, 2, 4)))
    first, moved = (issue["fingerprint"] for issue in project.failures()["issues"])
    assert command("failures")[0].split("\n")[1].split()[:2] == [first, "open"]

    shown, _ = command("failures", "show", first)
    for words in ("KeyError in managed_python.quote_total", "2:5", r"[red]\x1b[2J", moved):
        assert words in shown
    assert command("failures", "session", "s1")[0].count("KeyError") == 3

    assert "ignored until" in command("failures", "ignore", first, "--until", "4h")[0]
    [ignored] = json.loads(command("failures", "--state", "ignored", "--json")[0])["issues"]
    left = datetime.fromisoformat(ignored["ignored_until"]) - datetime.now(UTC)
    assert timedelta(hours=3) < left <= timedelta(hours=4)
    assert "is resolved (set by admin" in command("failures", "resolve", first)[0]
    assert first not in command("failures", "--state", "open,regressed")[0]
    assert "is open" in command("failures", "reopen", first)[0]


def test_mistakes_are_named(command):
    unknown = "0" * 16
    assert "no issue" in command("failures", "resolve", unknown)[1]
    assert "hexadecimal" in command("failures", "show", "../tokens")[0]
    assert "ISO 8601" in command("failures", "ignore", unknown, "--until", "soon")[0]
    assert "go after `resolve`" in command("failures", "--project", "p", "resolve", unknown)[0]
