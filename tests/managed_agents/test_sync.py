import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from meterline.managed_agents import account
from meterline_cli.commands.sync import app
from meterline_cli.errors import CommandError
from tests.command import METERLINE
from tests.managed_agents.reading import quantities
from tests.managed_agents.script import MARKER, Script
from tests.service import T0, eventually

FAST = ("--rate", "1000000")


@pytest.fixture(autouse=True)
def settings(monkeypatch, tmp_path, project, api):
    ours = {
        "METERLINE_URL": project.service.url,
        "METERLINE_TOKEN": project.token("ingest"),
        "METERLINE_PROJECT": project.id,
        "XDG_CONFIG_HOME": str(tmp_path),
        "HOME": str(tmp_path),
    }
    for name, value in (ours | api.environment).items():
        monkeypatch.setenv(name, value)


def sync(*options):
    return CliRunner().invoke(app, options or FAST, catch_exceptions=False).stdout


def sessions(count):
    return [Script(T0 + timedelta(minutes=5 * n)).turn() for n in range(count)]


def test_it_reads_every_page_and_then_only_what_changed(project, api):
    api.sessions = sessions(9)
    api.sessions[1].body["archived_at"] = T0.isoformat()
    assert sync() == "Sessions: 9 read, 0 unchanged.\n"
    api.sessions[0].turn()
    api.requests.clear()
    assert sync() == "Sessions: 1 read, 8 unchanged.\n"
    assert {path.split("/")[3] for path in api.requests if "sesn" in path} == {api.sessions[0].id}
    assert quantities(project)["input_tokens"] == 10_000


def test_finished_sessions_are_not_listed_again(api):
    api.sessions = sessions(4)
    for script in api.sessions[:3]:
        script.body["status"] = "terminated"
    sync()
    assert sync() == "Sessions: 0 read, 2 unchanged.\n"


def test_a_running_session_is_read_again_and_counts_once(project, api):
    api.sessions = [script := Script().turn()]
    script.begin()
    script.request()
    sync()
    assert quantities(project)["input_tokens"] == 2000
    script.request()
    script.end()
    sync()
    assert quantities(project) == {"input_tokens": 3000, "output_tokens": 300, "runtime_seconds": 9}


def test_it_waits_out_a_rate_limit_and_resumes_after_a_long_one(project, api):
    api.sessions = first, second, _ = sessions(3)
    api.faults = {
        f"/v1/sessions/{first.id}/events": [429] * 2,
        f"/v1/sessions/{second.id}/events": [429] * 5,
    }
    with pytest.raises(CommandError, match=r"failed with RateLimitError$"):
        sync()
    assert sync() == "Sessions: 2 read, 1 unchanged.\n"
    assert quantities(project)["input_tokens"] == 3000


def test_it_keeps_to_its_rate(api, monkeypatch):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(account, "time", clock := Clock())
    api.sessions = sessions(2)
    sync("--rate", "30")
    assert clock.now == 2 * (len(api.requests) - 1) > 0


def test_one_bad_session_does_not_hold_up_the_others(project, api):
    api.sessions = broken, deleted, _ = sessions(3)
    api.faults = {
        f"/v1/sessions/{broken.id}/threads": [500] * 5,
        f"/v1/sessions/{deleted.id}/events": [404],
    }
    with pytest.raises(CommandError, match="unreadable or refused: 1"):
        sync()
    assert quantities(project)["input_tokens"] == 1000
    api.sessions.remove(deleted)
    assert sync() == "Sessions: 1 read, 1 unchanged.\n"


def test_what_was_not_delivered_is_read_again(project, api, monkeypatch):
    api.sessions = sessions(1)
    with monkeypatch.context() as patch:
        patch.setattr(account.Exporter, "flush", lambda *_: False)
        with pytest.raises(CommandError, match="could not be delivered"):
            sync()
    assert sync() == "Sessions: 1 read, 0 unchanged.\n"
    assert quantities(project)["input_tokens"] == 1000


def test_a_session_that_was_refused_is_read_again(project, service, api, monkeypatch):
    api.sessions = sessions(1)
    with monkeypatch.context() as patch:
        patch.setenv("METERLINE_TOKEN", service.project().token("ingest"))
        with pytest.raises(CommandError, match="unreadable or refused: 1"):
            sync()
    assert sync() == "Sessions: 1 read, 0 unchanged.\n"
    assert quantities(project)["input_tokens"] == 1000


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("ANTHROPIC_API_KEY", "", "set ANTHROPIC_API_KEY"),
        ("ANTHROPIC_API_KEY", "wrong", r"refused ANTHROPIC_API_KEY \(401\)$"),
        ("METERLINE_URL", "", "set METERLINE_URL"),
        ("METERLINE_TOKEN", "", "needs a token"),
    ],
)
def test_a_wrong_setting_is_named_even_when_following(monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(CommandError, match=cause):
        sync("--follow")


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine " * 100)
    with pytest.raises(CommandError, match="cannot use the checkpoint"):
        sync("--checkpoint", str(notes))
    assert notes.read_text() == "mine " * 100


def test_following_outlasts_an_outage_and_finds_new_sessions(project, api):
    api.sessions, api.faults = sessions(1), {"/v1/sessions": [500] * 5}
    command = [METERLINE, "sync", "anthropic", "--follow", "--pause", "0.1", *FAST]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            eventually(lambda: quantities(project).get("input_tokens") == 1000)
            api.sessions += sessions(1)
            eventually(lambda: quantities(project).get("input_tokens") == 2000)
        finally:
            process.terminate()
        said = process.stderr.read().decode()
    assert "InternalServerError" in said
    assert MARKER not in said


def test_the_example_records_a_session(project, api):
    api.sessions = [Script().turn(searches=1)]
    example = Path(__file__).parents[2] / "examples/managed_agents.py"
    subprocess.run([sys.executable, example, "agent_lead", "env", "Hello"], check=True, timeout=60)
    assert quantities(project, agent="lead") == {
        "input_tokens": 1000,
        "output_tokens": 100,
        "web_searches": 1,
        "runtime_seconds": 4.5,
    }
